// Package cli is the root command, and the commands that talk to a running
// gateway. It does not link the gateway itself, so it builds and tests quickly.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"holdfast/internal/client"
	"holdfast/internal/home"
)

// commands lists this package's commands. Each lives in a file of its own.
var commands = []func(*Globals) *cobra.Command{
	onboardCommand,
	doctorCommand,
	statusCommand,
	logsCommand,
	configCommand,
	serviceCommand,
	chatCommand,
	approvalsCommand,
	grantsCommand,
	hostsCommand,
	accountsCommand,
	memoryCommand,
	relayCommand,
	rulesCommand,
	labelsCommand,
	conversationsCommand,
	runsCommand,
	backgroundCommand,
	agentsCommand,
	spacesCommand,
	questionsCommand,
	sleepsCommand,
	journalCommand,
	backupCommand,
	policyCommand,
	clusterCommand,
	cronCommand,
	deliveriesCommand,
	channelsCommand,
	webhooksCommand,
	hooksCommand,
	mcpCommand,
	integrationsCommand,
	modelsCommand,
	skillsCommand,
	importCommand,
	vaultCommand,
	usersCommand,
	usageCommand,
	foldersCommand,
	sandboxCommand,
	openCommand,
	tokensCommand,
	devicesCommand,
	nodesCommand,
	nodeCommand,
	pairCommand,
	passwordCommand,
	acpCommand,
}

// otherNames has what ZeroClaw calls each command.
var otherNames = map[string][]string{"serve": {"daemon", "gateway"}, "chat": {"agent"}, "channels": {"channel"}, "import": {"migrate"}}

// Globals holds the flags that every command takes.
type Globals struct {
	// JSON asks for output that a program can read.
	JSON bool

	home string
	// terminal is whether a person types the input.
	terminal bool
	// catchInterrupts sends Ctrl-C to a channel instead of ending the process.
	catchInterrupts func() (interrupts <-chan os.Signal, release func())
}

// Home returns the home that the flag or the environment names.
func (g *Globals) Home() (home.Dir, error) { return home.Locate(g.home, os.Environ()) }

// Client returns a client of the gateway that runs in the home, or without --home, of the one at HOLDFAST_URL.
func (g *Globals) Client() (*client.Client, error) {
	if address := strings.TrimSpace(os.Getenv("HOLDFAST_URL")); address != "" && g.home == "" {
		return clientAt(address, os.Getenv("HOLDFAST_TOKEN"))
	}
	dir, err := g.Home()
	if err != nil {
		return nil, err
	}
	return client.ForHome(dir)
}

// Root returns the command line, with extra commands added.
func Root(version string, extra ...func(*Globals) *cobra.Command) *cobra.Command {
	globals := &Globals{terminal: term.IsTerminal(int(os.Stdin.Fd())), catchInterrupts: catchInterrupts}
	return globals.root(version, extra)
}

// Execute runs the command line, with extra commands added, and returns the exit code.
func Execute(version string, extra ...func(*Globals) *cobra.Command) int {
	return execute(context.Background(), Root(version, extra...))
}

func catchInterrupts() (<-chan os.Signal, func()) {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	return interrupts, func() { signal.Stop(interrupts) }
}

func execute(ctx context.Context, root *cobra.Command) int {
	if err := root.ExecuteContext(ctx); err != nil {
		message := strings.TrimSpace(err.Error())
		if advice := home.DiskAdvice(err); advice != "" {
			message += ". " + advice
		}
		printTo(root.ErrOrStderr()).line("holdfast: %s", message)
		return 1
	}
	return 0
}

func (g *Globals) root(version string, extra []func(*Globals) *cobra.Command) *cobra.Command {
	root := &cobra.Command{
		Use:     "holdfast",
		Short:   "A personal AI agent that never loses work, repeats an action or acts without leave",
		Version: version,
		// execute prints the error, once and made safe.
		SilenceErrors: true, SilenceUsage: true,
	}
	root.SetFlagErrorFunc(usageError)
	// Declared now, or "--help --home x" would take x for a command.
	root.InitDefaultHelpFlag()
	root.InitDefaultVersionFlag()
	root.PersistentFlags().StringVar(&g.home, "home", "", "Holdfast's `folder` (default $HOLDFAST_HOME, or ~/.holdfast)")
	root.PersistentFlags().BoolVar(&g.JSON, "json", false, "print JSON")
	for _, command := range slices.Concat(extra, commands) {
		cmd := command(g)
		cmd.Aliases = append(cmd.Aliases, otherNames[cmd.Name()]...)
		root.AddCommand(cmd)
	}
	root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return show(g, cmd, map[string]string{"version": version}, func(p *printer) { p.line("holdfast version %s", version) })
		},
	})
	return root
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
}

// defaultCommand is the annotation that names what a group does by itself.
const defaultCommand = "default"

// group makes a command that does what its list command does when no other is named.
func group(name, short string, list *cobra.Command, others ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, RunE: list.RunE, Args: func(cmd *cobra.Command, args []string) error {
		if err := cobra.NoArgs(cmd, args); err != nil {
			return usageError(cmd, err)
		}
		return nil
	}}
	cmd.Annotations = map[string]string{defaultCommand: list.Name()}
	cmd.Long = fmt.Sprintf("%s.\nWithout a command, it does `%s`.", short, list.Name())
	cmd.Flags().AddFlagSet(list.Flags())
	cmd.AddCommand(append(others, list)...)
	return cmd
}

// query makes a command's RunE from a request to the gateway and a way to print
// its answer for people. With --json the answer is printed as it came.
func query[T any](g *Globals, fetch func(context.Context, *client.Client, []string) (T, error), render func(*printer, T)) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		gateway, err := g.Client()
		if err != nil {
			return err
		}
		answer, err := fetch(cmd.Context(), gateway, args)
		if err != nil {
			return err
		}
		return show(g, cmd, answer, func(p *printer) { render(p, answer) })
	}
}

func pagingFlags(cmd *cobra.Command, paging *client.Paging) {
	cmd.Flags().IntVar(&paging.Limit, "limit", 20, "how many to list")
	cmd.Flags().StringVar(&paging.Cursor, "cursor", "", "continue an earlier list")
}
