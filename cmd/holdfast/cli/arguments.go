package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// asInUse accepts the arguments that a command's Use line names, and otherwise shows that line.
// In it, [NAME] may be left out and NAME... may be repeated.
func asInUse(cmd *cobra.Command, args []string) error {
	named := strings.Fields(cmd.Use)[1:]
	optional := strings.Count(cmd.Use, " [")
	if len(args) < len(named)-optional || len(args) > len(named) && !strings.Contains(cmd.Use, "...") {
		return usageError(cmd, fmt.Errorf("use `%s %s`", cmd.CommandPath(), strings.Join(named, " ")))
	}
	return nil
}

// wordsFor accepts from least to most arguments, none of them blank. A most of 0 is no limit.
func wordsFor(least, most int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		fits := len(args) >= least && (most == 0 || len(args) <= most)
		for _, arg := range args {
			fits = fits && strings.TrimSpace(arg) != ""
		}
		if !fits {
			return usageError(cmd, errors.New("give "+what))
		}
		return nil
	}
}

func oneArgument(what string) cobra.PositionalArgs { return wordsFor(1, 1, what) }

// oneID accepts the id that a command acts on, which the list command beside it shows.
func oneID(cmd *cobra.Command, args []string) error {
	return oneOf("id", cmd.Parent().CommandPath()+" list")(cmd, args)
}

// oneOf accepts one of the things that another command lists.
func oneOf(thing, lister string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 || strings.TrimSpace(args[0]) == "" {
			return fmt.Errorf("give one %s; `%s` shows them", thing, lister)
		}
		return nil
	}
}

// lower lets a flag name one of a fixed set in any letter case.
func lower[T ~string](word T) T { return T(strings.ToLower(string(word))) }
