package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

func questionsCommand(g *Globals) *cobra.Command {
	var paging client.Paging
	list := &cobra.Command{
		Use: "list", Short: "List the questions that wait for your answer", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.List[domain.Inquiry], error) {
			return gateway.Questions(ctx, paging)
		}, printQuestions),
	}
	pagingFlags(list, &paging)
	answer := &cobra.Command{
		Use: "answer ID TEXT...", Short: "Answer a question", Args: asInUse,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.Inquiry, error) {
			return gateway.AnswerQuestion(ctx, args[0], strings.Join(args[1:], " "))
		}, func(p *printer, inquiry domain.Inquiry) { p.line("Answered %s.", inquiry.ID) }),
	}
	return group("questions", "Read and answer what agents have asked you", list, answer)
}

func printQuestions(p *printer, list client.List[domain.Inquiry]) {
	if len(list.Items) == 0 {
		p.line("No question is waiting.")
	}
	for _, inquiry := range list.Items {
		p.line("%s, from run %s, open until %s", inquiry.ID, inquiry.Run, localTime(inquiry.ExpiresAt))
		p.indented("│ ", inquiry.Text)
	}
	p.more(list.Next)
}

func sleepsCommand(g *Globals) *cobra.Command {
	var paging client.Paging
	list := &cobra.Command{
		Use: "list", Short: "List the turns that will carry on later", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.List[domain.Sleep], error) {
			return gateway.Sleeps(ctx, paging)
		}, printSleeps),
	}
	pagingFlags(list, &paging)
	cancel := &cobra.Command{
		Use: "cancel ID", Short: "Keep a turn from carrying on", Args: oneID,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.Sleep, error) {
			return gateway.CancelSleep(ctx, args[0])
		}, func(p *printer, sleep domain.Sleep) { p.line("Cancelled %s.", sleep.ID) }),
	}
	return group("sleeps", "List and cancel the turns that will carry on later", list, cancel)
}

func printSleeps(p *printer, list client.List[domain.Sleep]) {
	if len(list.Items) == 0 {
		p.line("Nothing is asleep.")
		return
	}
	rows := [][]string{{"ID", "WAKES", "CONVERSATION", "RUN"}}
	for _, sleep := range list.Items {
		rows = append(rows, []string{sleep.ID, localTime(sleep.WakeAt), oneLine(sleep.Conversation, 40), string(sleep.Run)})
	}
	p.table(rows)
	p.more(list.Next)
}
