package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/duration"
)

func memoryCommand(g *Globals) *cobra.Command {
	forget := &cobra.Command{
		Use: "forget CATEGORY KEY", Short: "Delete a structured memory", Args: wordsFor(2, 2, "a category and a key"),
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (client.MemoryName, error) {
			return gateway.Forget(ctx, client.MemoryName{Category: args[0], Key: args[1]})
		}, func(p *printer, name client.MemoryName) { p.line("Forgot %s/%s.", name.Category, name.Key) }),
	}
	return group("memory", "Search your notes, and manage structured memories", memoryListCommand(g), memorySearchCommand(g), memoryLearnCommand(g), forget, memoryReindexCommand(g))
}

func memoryListCommand(g *Globals) *cobra.Command {
	var paging client.Paging
	list := &cobra.Command{
		Use: "list", Short: "List structured memories, in the order of the prompt", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.List[domain.Memory], error) {
			return gateway.Memories(ctx, paging)
		}, func(p *printer, list client.List[domain.Memory]) {
			if len(list.Items) == 0 {
				p.line("There are no structured memories. Notes are files in memory/, and `holdfast memory search` finds both.")
				return
			}
			rows := [][]string{{"CATEGORY", "KEY", "CONFIDENCE", "SOURCE", "EXPIRES", "VALUE"}}
			for _, memory := range list.Items {
				expires := "never"
				if memory.ExpiresAt != nil {
					expires = localTime(*memory.ExpiresAt)
				}
				rows = append(rows, []string{memory.Category, memory.Key, fmt.Sprint(memory.Confidence), memory.Source, expires, memory.Value})
			}
			p.table(rows)
			p.more(list.Next)
		}),
	}
	pagingFlags(list, &paging)
	return list
}

func memorySearchCommand(g *Globals) *cobra.Command {
	var limit int
	var conversations bool
	search := &cobra.Command{
		Use: "search WORDS...", Short: "Search notes and structured memories, best first", Args: wordsFor(1, 0, "the words to look for"),
		Example: "  holdfast memory search \"what's the plumber's number?\"",
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (client.List[domain.MemoryHit], error) {
			if conversations {
				return gateway.SearchConversations(ctx, strings.Join(args, " "), limit)
			}
			return gateway.SearchMemory(ctx, strings.Join(args, " "), limit)
		}, func(p *printer, list client.List[domain.MemoryHit]) {
			if len(list.Items) == 0 {
				p.line("Nothing matches. Try other words.")
			}
			for _, hit := range list.Items {
				place := oneLine(hit.Path, 300)
				if hit.Line > 0 {
					place += ":" + strconv.Itoa(hit.Line)
				}
				if hit.Run != "" {
					place += ", " + localTime(hit.At)
				}
				p.line("%s  (%.2f)", place, hit.Score)
				p.indented("    ", hit.Text)
			}
		}),
	}
	search.Flags().IntVar(&limit, "limit", 5, "how many passages to show, up to 100")
	search.Flags().BoolVar(&conversations, "conversations", false, "search what was said in your conversations instead")
	return search
}

func memoryLearnCommand(g *Globals) *cobra.Command {
	var confidence float64
	var expiresIn string
	learn := &cobra.Command{
		Use: "learn CATEGORY KEY VALUE...", Short: "Save an instruction, preference, fact or context", Args: wordsFor(3, 0, "a category, a key and a value"),
		Example: "  holdfast memory learn preference diet vegetarian\n  holdfast memory learn context trip \"In Lisbon\" --expires-in 14d",
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.Memory, error) {
			if inRange := confidence >= 0 && confidence <= 1; !inRange {
				return domain.Memory{}, fmt.Errorf("--confidence is %g; give a number from 0 to 1", confidence)
			}
			memory := client.NewMemory{Category: args[0], Key: args[1], Value: strings.Join(args[2:], " "), Confidence: &confidence}
			if expiresIn != "" {
				life, err := duration.Parse(expiresIn)
				if err != nil {
					return domain.Memory{}, fmt.Errorf("--expires-in: %w", err)
				}
				memory.ExpiresAt = new(time.Now().Add(life))
			}
			return gateway.Learn(ctx, memory)
		}, func(p *printer, memory domain.Memory) { p.line("Learned %s/%s.", memory.Category, memory.Key) }),
	}
	learn.Flags().Float64Var(&confidence, "confidence", 1, "from 0 to 1; only a memory that is at least as sure replaces this one")
	learn.Flags().StringVar(&expiresIn, "expires-in", "", "forget it after this long, such as 12h or 14d")
	return learn
}
