package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

func conversationsCommand(g *Globals) *cobra.Command {
	var paging client.Paging
	var search string
	list := &cobra.Command{
		Use: "list", Short: "List your conversations, the most recently used first", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.List[client.Conversation], error) {
			return gateway.FindConversations(ctx, search, paging)
		}, printConversations),
	}
	pagingFlags(list, &paging)
	list.Flags().StringVar(&search, "search", "", "only those with this text in their name, label or messages")
	export := &cobra.Command{
		Use: "export NAME [DIR]", Short: "Write history.jsonl and state.yaml, by default to a folder named by the conversation's id", Args: conversationArgs(2),
		RunE: query(g, exportConversation, func(p *printer, done exported) {
			p.line("Wrote %s and the state to %s.", domain.Count(done.Messages, "message"), done.Dir)
		}),
	}
	return group("conversations", "List, rename, export or delete your conversations", list, renameConversationCommand(g), export, deleteConversationCommand(g))
}

func conversationArgs(most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 || len(args) > most || args[0] == "" {
			return fmt.Errorf("use `%s %s`; `%[1]s list` shows the names", cmd.Parent().CommandPath(), cmd.Use)
		}
		return nil
	}
}

func printConversations(p *printer, list client.List[client.Conversation]) {
	if len(list.Items) == 0 {
		p.line("There are no conversations.")
		return
	}
	rows := [][]string{{"NAME", "STARTED", "LAST USED", "LABEL"}}
	for _, conversation := range list.Items {
		rows = append(rows, []string{conversation.Name, localTime(conversation.CreatedAt), localTime(conversation.UpdatedAt), conversation.Label})
	}
	p.table(rows)
	p.more(list.Next)
}

func deleteConversationCommand(g *Globals) *cobra.Command {
	var erased domain.Erased
	remove := query(g, func(ctx context.Context, gateway *client.Client, args []string) (_ domain.Erased, err error) {
		erased, err = gateway.DeleteConversation(ctx, args[0])
		return erased, err
	}, func(p *printer, erased domain.Erased) {
		p.line("Erased the content of %s. The name is free.", domain.Count(erased.Runs, "run"))
	})
	return &cobra.Command{
		Use: "delete NAME", Short: "Stop a conversation, erase it for good and free its name", Args: conversationArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := remove(cmd, args); err != nil || erased.Busy == 0 {
				return err
			}
			return fmt.Errorf("left %s still winding down or being delivered; repeat this afterwards", domain.Count(erased.Busy, "run"))
		},
	}
}
