// Package demo plays one guarded turn, crash included, on the real product with a scripted model.
package demo

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"holdfast/cmd/holdfast/cli"
	"holdfast/internal/client"
	"holdfast/internal/domain"
)

// Command returns `holdfast demo`.
func Command(globals *cli.Globals) *cobra.Command {
	var show performance
	cmd := &cobra.Command{
		Use: "demo", Short: "Watch a guarded turn survive a crash, with no API key", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, restoreSignals := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer restoreSignals()
			// Caught, a closed pipe, as in `demo | head`, fails the write instead of killing the demo before it clears up.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			ctx, show.leave = context.WithCancel(ctx)
			defer show.leave()
			show.out, show.answers = cmd.OutOrStdout(), bufio.NewReader(cmd.InOrStdin())
			if globals.JSON {
				show.out, show.report = cmd.ErrOrStderr(), json.NewEncoder(cmd.OutOrStdout())
			}
			return errors.Join(show.run(ctx), show.strike())
		},
	}
	cmd.Flags().BoolVarP(&show.yes, "yes", "y", false, "approve every request, and end when the story does")
	return cmd
}

type performance struct {
	stage
	yes     bool
	out     io.Writer
	report  *json.Encoder
	answers *bufio.Reader
	leave   context.CancelFunc

	api     *client.Client
	crashed bool
	denied  bool
}

func (p *performance) say(format string, args ...any) {
	if _, err := fmt.Fprintln(p.out, cli.Safe(fmt.Sprintf(format, args...))); err != nil {
		p.leave()
	}
}

func (p *performance) run(ctx context.Context) error {
	p.say("The model in this demo is scripted. Everything else is the real product, in a throw-away home.")
	if err := p.set(ctx); err != nil {
		return err
	}
	if p.noDocker != nil {
		p.say("Docker is not usable here: %s\nSo the demo leaves out the containers, the credential fetch and the mail skill's gate, and uses the file tools.", domain.MessageOf(p.noDocker))
	} else {
		p.say("Skills run in Docker, in the image %s. Mail goes to a local outbox.", p.image)
	}
	err := p.startGateway(ctx)
	if err == nil {
		p.api, err = client.ForHome(p.home)
	}
	if err != nil {
		return err
	}
	p.say("\nYou: %s\n", Request)
	run, err := p.api.CreateRun(ctx, client.NewRun{Message: Request}, "")
	if err != nil {
		return err
	}
	if err := p.api.Follow(ctx, run.ID, func(event client.Event) error { return p.narrate(ctx, event) }); err != nil {
		return err
	}
	if err := p.conclude(ctx, run.ID); err != nil || p.yes {
		return err
	}
	link, err := p.api.SignInLink(ctx, "")
	if err != nil {
		return err
	}
	p.say("\nRead the whole run in the Temporal UI:\n  %s\nPress Ctrl-C to end the demo and remove its home.", link.URL)
	<-ctx.Done()
	return nil
}

func (p *performance) narrate(ctx context.Context, event client.Event) error {
	if event.Step == nil {
		_, err := io.WriteString(p.out, cli.Safe(event.Text))
		return err
	}
	if event.Step.Type != domain.StepApprovalRequested {
		return p.describe(*event.Step)
	}
	asked, err := domain.DataOf[domain.ApprovalStep](*event.Step)
	if err != nil {
		return err
	}
	p.say("\n%s\n", asked.Approval.Question.Prompt)
	if !p.crashed {
		if err := p.crash(ctx, asked.Approval.ID); err != nil {
			return err
		}
	}
	answer, err := p.ask(ctx)
	if err == nil {
		_, err = p.api.Decide(ctx, asked.Approval.ID, client.Decision{Decision: answer})
	}
	return err
}

func (p *performance) describe(step domain.Step) error {
	var data struct {
		domain.Classified
		Verdict     domain.Verdict
		Credentials []domain.CredentialRef
		Message     domain.Message
	}
	switch step.Type {
	case domain.StepClassified, domain.StepVerdict, domain.StepCredentials, domain.StepToolResult:
		if err := json.Unmarshal(step.Data, &data); err != nil {
			return err
		}
	}
	switch step.Type {
	case domain.StepClassified:
		p.say("* %s\n    classified as %s", data.Action.Summary, data.Classification.Operation)
	case domain.StepVerdict:
		p.say("    the rules say: %s", data.Verdict)
	case domain.StepCredentials:
		p.say("    fetched the credential %s", data.Credentials[0].Name)
	case domain.StepToolResult:
		if data.Message.Tool != "activate_skill" {
			p.say("    > %s\n", strings.ReplaceAll(strings.TrimSpace(data.Message.Text()), "\n", "\n    > "))
		}
	}
	return nil
}

func (p *performance) crash(ctx context.Context, approvalID string) error {
	p.crashed = true
	p.say("Before anyone answers: kill -9 %d, the gateway.", p.gateway.PID)
	p.gateway.Kill()
	err := p.startGateway(ctx)
	if err == nil {
		p.api, err = client.ForHome(p.home)
	}
	if err != nil {
		return err
	}
	approval, err := p.api.Approval(ctx, approvalID)
	if err == nil {
		p.say("Started again as process %d. Approval %s is still %s.", p.gateway.PID, approval.ID, approval.State)
	}
	return err
}

func (p *performance) ask(ctx context.Context) (string, error) {
	if p.yes {
		p.say("Approved, because of --yes.")
		return client.Approve, nil
	}
	_, _ = io.WriteString(p.out, "Approve? [y/N] ")
	typed := make(chan string, 1)
	// A read from the terminal cannot be interrupted, so this ends with the process.
	go func() {
		line, _ := p.answers.ReadString('\n')
		typed <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return "", errors.New("the demo was interrupted")
	case line := <-typed:
		if p.denied = line != "y" && line != "yes"; p.denied {
			return client.Deny, nil
		}
		return client.Approve, nil
	}
}

// conclude checks the story against what is really in the outbox.
func (p *performance) conclude(ctx context.Context, id domain.RunID) error {
	run, err := p.api.Run(ctx, id)
	if err != nil {
		return err
	}
	sent, err := filepath.Glob(p.home.Path("workspace", "outbox", "*"))
	if err != nil {
		return err
	}
	p.say("\n\nThe run is %s. Messages in the outbox: %d.", run.State, len(sent))
	for _, path := range sent {
		message, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		p.say("  | %s", strings.ReplaceAll(strings.TrimSpace(string(message)), "\n", "\n  | "))
	}
	wanted := 1
	if p.denied {
		wanted = 0
	}
	if run.State != domain.RunCompleted || len(sent) != wanted {
		return fmt.Errorf("the story should have completed with %d in the outbox. %s", wanted, run.Error)
	}
	if p.report != nil {
		return p.report.Encode(map[string]any{"run": run, "messages_sent": len(sent), "docker": p.noDocker == nil})
	}
	return nil
}
