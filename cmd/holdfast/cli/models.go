package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
)

func modelsCommand(g *Globals) *cobra.Command {
	list := &cobra.Command{
		Use: "list", Short: "List the models in use, and every provider", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.ModelSetup, error) {
			return gateway.Models(ctx)
		}, printModels),
	}
	return group("models", "List and test models", list, testModelsCommand(g))
}

func printModels(p *printer, setup client.ModelSetup) {
	rows := [][]string{{"ROLE", "MODEL"}}
	var warnings []string
	for _, model := range setup.Models {
		rows = append(rows, []string{model.Role, model.Name + model.Problem})
		if model.Warning != "" && !slices.Contains(warnings, model.Warning) {
			warnings = append(warnings, model.Warning)
		}
	}
	p.table(rows)
	for _, warning := range warnings {
		p.line("%s", warning)
	}
	p.line("")
	rows = [][]string{{"PROVIDER", "SET UP", "DIALECT", "DEFAULT MODEL", "KEY"}}
	for _, provider := range setup.Providers {
		setUp := "no"
		if provider.SetUp {
			setUp = "yes"
		}
		names := strings.Join(append([]string{provider.Name}, provider.OtherNames...), ", ")
		rows = append(rows, []string{names, setUp, provider.Dialect, provider.DefaultModel, strings.Join(provider.KeyVariables, ", ")})
	}
	p.table(rows)
}

func testModelsCommand(g *Globals) *cobra.Command {
	cmd := &cobra.Command{Use: "test [MODEL]", Short: "Make one short, real call to a model, or to each in use", Args: asInUse}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		gateway, err := g.Client()
		if err != nil {
			return err
		}
		verdicts, err := gateway.TestModels(cmd.Context(), client.ModelTrial{Model: strings.Join(args, "")})
		if err != nil {
			return err
		}
		rows, failed := [][]string{{"MODEL", "RESULT"}}, 0
		for _, verdict := range verdicts.Items {
			result := fmt.Sprintf("ok, in %d ms", verdict.DurationMs)
			if verdict.Error != "" {
				result, failed = verdict.Error, failed+1
			}
			rows = append(rows, []string{verdict.Model, result})
		}
		if err := show(g, cmd, verdicts, func(p *printer) { p.table(rows) }); err != nil || failed == 0 {
			return err
		}
		return fmt.Errorf("%d of %d failed", failed, len(verdicts.Items))
	}
	return cmd
}
