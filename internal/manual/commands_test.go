package manual

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"holdfast/cmd/holdfast/cli"
	"holdfast/cmd/holdfast/demo"
	"holdfast/internal/prereq"
)

func commandLine() *cobra.Command {
	root := cli.Root("test", cli.ServeCommand(nil), demo.Command, cli.RestoreCommand(nil))
	root.InitDefaultCompletionCmd()
	return root
}

var (
	commandWord = regexp.MustCompile(`^[a-z][a-z|-]*$`)
	flagWord    = regexp.MustCompile(`(?:^|[\s\[])(--[a-z][a-z-]*|-[a-z])\b`)
)

func child(parent *cobra.Command, name string) *cobra.Command {
	for _, cmd := range parent.Commands() {
		if cmd.Name() == name || cmd.HasAlias(name) {
			return cmd
		}
	}
	return nil
}

func hasFlag(cmd *cobra.Command, flag string) bool {
	if name, long := strings.CutPrefix(flag, "--"); long {
		return cmd.Flag(name) != nil || name == "help"
	}
	return cmd.Flags().ShorthandLookup(flag[1:]) != nil
}

// resolve follows a mention such as `add NAME [--write]` from a command. It returns those named: `a|b` is two.
func resolve(from *cobra.Command, mention string) ([]*cobra.Command, error) {
	named := []*cobra.Command{from}
	for _, word := range strings.Fields(mention) {
		parent := named[0]
		if word = strings.Trim(word, "[]"); !parent.HasSubCommands() || !commandWord.MatchString(word) {
			break
		}
		named = nil
		for name := range strings.SplitSeq(word, "|") {
			if named = append(named, child(parent, name)); named[len(named)-1] == nil {
				return nil, fmt.Errorf("`%s` has no command %s", parent.CommandPath(), name)
			}
		}
	}
	own, _, _ := strings.Cut(mention, " -- ")
	for _, flag := range flagWord.FindAllStringSubmatch(own, -1) {
		if !hasFlag(named[0], flag[1]) {
			return nil, fmt.Errorf("`%s` has no flag %s", named[0].CommandPath(), flag[1])
		}
	}
	return named, nil
}

// commandsIn reads a span that starts with holdfast, or that continues its cell's first span or its column's head.
func commandsIn(root *cobra.Command, span piece) ([]*cobra.Command, error) {
	if mention, whole := strings.CutPrefix(strings.TrimPrefix(span.text, "bin/"), "holdfast "); whole {
		return resolve(root, mention)
	}
	first, _, _ := strings.Cut(span.text, " ")
	if !commandWord.MatchString(first) {
		return nil, nil
	}
	if group, headed := strings.CutPrefix(span.column, "holdfast "); headed && (span.text == span.leader || !strings.HasPrefix(span.leader, "-")) {
		return resolve(root, strings.TrimSuffix(group, " …")+" "+span.text)
	}
	leader, led := strings.CutPrefix(span.leader, "holdfast ")
	if !led || !strings.HasPrefix(span.place, "docs/cli.md") {
		return nil, nil
	}
	if child(root, first) != nil {
		if named, err := resolve(root, strings.Fields(leader)[0]+" "+span.text); err == nil && named[0].Name() == first {
			return named, nil
		}
		return resolve(root, span.text)
	}
	return resolve(root, strings.Fields(leader)[0]+" "+span.text)
}

func everyCommand(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		all = append(all, everyCommand(sub)...)
	}
	return all
}

func TestTheManualNamesEveryCommandAndNoOther(t *testing.T) {
	t.Parallel()
	root, documented := commandLine(), map[*cobra.Command]bool{}
	all := everyCommand(root)
	for _, p := range pages(t) {
		for _, span := range p.spans {
			named, err := commandsIn(root, span)
			if err != nil {
				t.Errorf("%s: %v", span.place, err)
			}
			for _, cmd := range named {
				documented[cmd] = true
			}
			if flag := flagWord.FindString(span.text); strings.HasPrefix(flag, "--") &&
				!slices.ContainsFunc(all, func(cmd *cobra.Command) bool { return hasFlag(cmd, flag) }) {
				t.Errorf("%s: no command has the flag %s", span.place, flag)
			}
		}
	}
	for _, cmd := range all {
		if !documented[cmd] && !cmd.Hidden && !cmd.HasSubCommands() && cmd.Parent().Name() != "completion" {
			t.Errorf("the manual does not name `%s`", cmd.CommandPath())
		}
	}
}

func TestAdviceInMessagesNamesRealCommands(t *testing.T) {
	t.Parallel()
	root, module, checked := commandLine(), os.DirFS(prereq.ModuleRoot()), 0
	advice := regexp.MustCompile("(?:`|<code>)holdfast ([a-z][^`\"<\n]*)")
	for _, folder := range []string{"activities", "api", "cmd", "db", "deploy", "internal"} {
		require.NoError(t, fs.WalkDir(module, folder, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				if err == nil && slices.Contains([]string{"node_modules", "dist", "testdata", "data"}, entry.Name()) {
					return fs.SkipDir
				}
				return err
			}
			if strings.HasSuffix(path, "_test.go") {
				return nil
			}
			source, err := fs.ReadFile(module, path)
			for _, match := range advice.FindAllSubmatch(source, -1) {
				checked++
				if _, err := resolve(root, string(match[1])); err != nil {
					t.Errorf("%s: %v", path, err)
				}
			}
			return err
		}))
	}
	require.Greater(t, checked, 100)
}

// scriptOf leaves out what a console block shows as output.
func scriptOf(block piece) string {
	if block.language != "console" {
		return block.text
	}
	var script string
	for line := range strings.Lines(block.text) {
		if typed, ok := strings.CutPrefix(line, "$ "); ok {
			script += typed
		}
	}
	return script
}

func parsesAsCommand(arguments []string) error {
	cmd, rest, err := commandLine().Find(arguments)
	if err == nil {
		err = cmd.ParseFlags(rest)
	}
	if err == nil {
		err = cmd.ValidateArgs(cmd.Flags().Args())
	}
	if err == nil {
		err = cmd.ValidateRequiredFlags()
	}
	return err
}

func TestEveryShellExampleParses(t *testing.T) {
	t.Parallel()
	makefile, err := os.ReadFile(inModule("Makefile"))
	require.NoError(t, err)
	var scripts []piece
	for _, cmd := range everyCommand(commandLine()) {
		scripts = append(scripts, piece{place: "the help of " + cmd.CommandPath(), text: cmd.Example})
	}
	for _, p := range pages(t) {
		for _, block := range p.blocks {
			if block.language == "sh" || block.language == "console" {
				scripts = append(scripts, block)
			}
		}
		for _, span := range p.spans {
			if strings.HasPrefix(span.text, "make ") {
				scripts = append(scripts, span)
			}
		}
	}
	for _, script := range scripts {
		parsed, err := syntax.NewParser().Parse(strings.NewReader(scriptOf(script)), script.place)
		require.NoError(t, err)
		syntax.Walk(parsed, func(node syntax.Node) bool {
			call, ok := node.(*syntax.CallExpr)
			if !ok || len(call.Args) < 2 {
				return true
			}
			switch call.Args[0].Lit() {
			case "holdfast", "bin/holdfast":
				arguments, err := expand.Fields(new(expand.Config), call.Args[1:]...)
				if err == nil {
					err = parsesAsCommand(arguments)
				}
				if err != nil {
					t.Errorf("%s: holdfast %s: %v", script.place, strings.Join(arguments, " "), err)
				}
			case "make":
				if target := call.Args[1].Lit(); !strings.Contains(string(makefile), "\n"+target+":") {
					t.Errorf("%s: the Makefile has no target %s", script.place, target)
				}
			}
			return true
		})
	}
}
