package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"holdfast/internal/client"
	"holdfast/internal/intake"
	"holdfast/internal/textfile"
)

type chatFlags struct {
	conversation, message string
	attach                []string
}

func chatCommand(g *Globals) *cobra.Command {
	var flags chatFlags
	cmd := &cobra.Command{
		Use: "chat", Short: "Talk to the agent",
		Long: "Talk to the agent. Answer an approval with y or n. Ctrl-C stops the turn, and /quit leaves.\n" +
			"Piped input is sent a line at a time.",
		Example: "  holdfast chat\n  holdfast chat -m \"What is in my workspace?\"\n  holdfast chat -c letters -m - < letter.txt",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New(`to send one message, write: holdfast chat -m "your message"`)
			}
			return nil
		},
	}
	cmd.Flags().StringVarP(&flags.conversation, "conversation", "c", intake.DefaultConversation, "the conversation's `name`")
	cmd.Flags().StringVarP(&flags.message, "message", "m", "", "send this `text` and print the reply; - reads it from standard input")
	cmd.Flags().StringArrayVar(&flags.attach, "attach", nil, "send this image or PDF `file` with the message of -m; may be repeated")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return flags.start(cmd, g) }
	return cmd
}

func (f chatFlags) start(cmd *cobra.Command, g *Globals) error {
	single := cmd.Flags().Changed("message")
	if len(f.attach) > 0 && !single {
		return errors.New(`--attach goes with one message: holdfast chat -m "What is this?" --attach FILE`)
	}
	files, err := readAttachments(f.attach)
	if err != nil {
		return err
	}
	gateway, err := g.Client()
	if err != nil {
		return err
	}
	// From here on the chat waits out a lost connection, so first be sure that there is a gateway.
	recent, err := gateway.Runs(cmd.Context(), client.RunFilter{Conversation: f.conversation})
	if err != nil {
		return err
	}
	if f.message == "-" {
		if f.message, err = readMessage(cmd.InOrStdin()); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	interrupts, release := g.catchInterrupts()
	defer release()
	c := &chat{
		gateway: gateway, conversation: f.conversation, terminal: g.terminal, single: single, interrupts: interrupts,
		view: newView(cmd, g.terminal && !single && !g.JSON, g.JSON),
	}
	if g.terminal || !single {
		c.input = readLines(ctx, cmd.InOrStdin(), g.terminal)
	}
	switch {
	case single:
		err = c.send(ctx, f.message, files...)
	case g.terminal:
		c.view.note("Conversation %q. /help lists commands, Ctrl-C stops a turn, /quit leaves.", f.conversation)
		c.rejoin(recent.Items)
	}
	if err != nil {
		return err
	}
	return c.run(ctx)
}

// rejoin follows the turns that were under way before this chat began.
func (c *chat) rejoin(recent []client.Run) {
	for _, run := range slices.Backward(recent) {
		if !run.State.Closed() {
			c.turns = append(c.turns, run.ID)
		}
	}
	if len(c.turns) > 0 {
		c.view.note("Picking up where this conversation stands.")
	}
}

var errLongInput = fmt.Errorf("a message may have %d bytes; put a longer text in the workspace, and name the file", intake.MaxMessageBytes)

func readMessage(stdin io.Reader) (string, error) {
	raw, err := io.ReadAll(io.LimitReader(stdin, intake.MaxMessageBytes+1))
	if err != nil {
		return "", fmt.Errorf("read the message: %w", err)
	}
	if len(raw) > intake.MaxMessageBytes {
		return "", errLongInput
	}
	return textfile.Decode(raw), nil
}

type inputLine struct {
	text string
	err  error
}

// readLines closes the channel at the end of the input. A read cannot be
// interrupted, so its goroutine may last until the process ends.
func readLines(ctx context.Context, stdin io.Reader, terminal bool) <-chan inputLine {
	if !terminal {
		stdin = transform.NewReader(stdin, unicode.BOMOverride(transform.Nop))
	}
	lines := make(chan inputLine)
	go func() {
		defer close(lines)
		scanner := bufio.NewScanner(stdin)
		scanner.Buffer(nil, intake.MaxMessageBytes+len("\r\n"))
		for scanner.Scan() {
			if !pass(ctx, lines, inputLine{text: strings.TrimSpace(textfile.Decode(scanner.Bytes()))}) {
				return
			}
		}
		if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
			pass(ctx, lines, inputLine{err: errLongInput})
		} else if err != nil {
			pass(ctx, lines, inputLine{err: fmt.Errorf("read the input: %w", err)})
		}
	}()
	return lines
}

// pass sends value unless ctx ends first, and reports whether it did.
func pass[T any](ctx context.Context, to chan<- T, value T) bool {
	select {
	case to <- value:
		return true
	case <-ctx.Done():
		return false
	}
}
