package cli

import (
	"context"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
)

func renameConversationCommand(g *Globals) *cobra.Command {
	return &cobra.Command{
		Use: "rename NAME LABEL", Short: "Set the label that the console shows in place of a conversation's name", Args: asInUse,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (client.Conversation, error) {
			// An edit would create a conversation whose name was mistyped.
			if _, err := gateway.ConversationState(ctx, args[0]); err != nil {
				return client.Conversation{}, err
			}
			return gateway.EditConversation(ctx, args[0], client.ConversationChange{Label: &args[1]})
		}, func(p *printer, renamed client.Conversation) {
			p.line("%s is now labelled %q.", renamed.Name, renamed.Label)
		}),
	}
}
