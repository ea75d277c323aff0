package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

func rulesCommand(g *Globals) *cobra.Command {
	var conversation string
	list := &cobra.Command{
		Use: "list", Short: "List the rules", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.List[domain.RuleStatus], error) {
			return gateway.Rules(ctx, conversation)
		}, printRules),
	}
	list.Flags().StringVarP(&conversation, "conversation", "c", "", "show their state in this conversation")
	return group("rules", "List the guard's rules, and try calls against them", list, explainCommand(g), testRulesCommand(g), backtestCommand(g))
}

func printRules(p *printer, list client.List[domain.RuleStatus]) {
	if len(list.Items) == 0 {
		p.line("There are no rules in rules.yaml.")
		return
	}
	rows := [][]string{{"ID", "STATE", "MODE", "DECIDED BY", "DESCRIPTION"}}
	for _, rule := range list.Items {
		by := "judge"
		if rule.ByCode {
			by = "code"
		}
		rows = append(rows, []string{rule.ID, rule.State, rule.Mode, by, oneLine(rule.Description, 90)})
	}
	p.table(rows)
}

func explainCommand(g *Globals) *cobra.Command {
	var scenario domain.Scenario
	var labels []string
	cmd := &cobra.Command{
		Use: "explain TOOL [NAME=VALUE... | JSON]", Short: "Say what would happen to a call, and why; nothing runs",
		Example: "  holdfast rules explain execute_command command='rm -r old'\n" +
			`  holdfast rules explain write_file '{"path": "a.txt", "content": "hi"}' --label untrusted`,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.Explanation, error) {
			call, err := trialCall(args)
			if err != nil {
				return domain.Explanation{}, err
			}
			scenario.Calls = []domain.TrialCall{call}
			for _, label := range labels {
				scenario.Labels = append(scenario.Labels, domain.LabelKind(strings.ToLower(label)))
			}
			return explainLast(ctx, gateway, scenario)
		}, printExplanation),
	}
	cmd.Flags().StringVarP(&scenario.Conversation, "conversation", "c", "", "start from this conversation's rules, labels and grants")
	cmd.Flags().StringSliceVar(&labels, "label", nil, "as if the conversation held untrusted or sensitive data")
	cmd.Flags().StringVar(&scenario.Request, "request", "", "what the user is taken to have asked")
	cmd.Flags().BoolVar(&scenario.IgnoreGrants, "no-grants", false, "leave standing grants out of account")
	return cmd
}

func explainLast(ctx context.Context, gateway *client.Client, scenario domain.Scenario) (domain.Explanation, error) {
	explained, err := gateway.Explain(ctx, scenario)
	if err != nil {
		return domain.Explanation{}, err
	}
	if len(explained.Calls) != len(scenario.Calls) {
		return domain.Explanation{}, errors.New("the gateway did not explain every call")
	}
	return explained.Calls[len(explained.Calls)-1], nil
}

func trialCall(args []string) (domain.TrialCall, error) {
	if len(args) == 0 {
		return domain.TrialCall{}, errors.New("name a tool, as in `holdfast rules explain read_file path=notes.txt`")
	}
	call := domain.TrialCall{Tool: args[0]}
	if len(args) == 2 && strings.HasPrefix(strings.TrimSpace(args[1]), "{") {
		if err := json.Unmarshal([]byte(args[1]), &call.Arguments); err != nil {
			return call, fmt.Errorf("the arguments are not valid JSON (%w); NAME=VALUE works too", err)
		}
		return call, nil
	}
	arguments := map[string]string{}
	for _, arg := range args[1:] {
		name, value, found := strings.Cut(arg, "=")
		if !found {
			return call, fmt.Errorf("write the argument %q as NAME=VALUE, or all of them as one JSON object", arg)
		}
		arguments[name] = value
	}
	var err error
	call.Arguments, err = json.Marshal(arguments)
	return call, err
}

func printExplanation(p *printer, explanation domain.Explanation) {
	classification := explanation.Classification
	var labels []string
	for _, label := range classification.Labels {
		labels = append(labels, fmt.Sprintf("%s (%s)", label.Kind, label.Source))
	}
	outcomes := map[domain.Verdict]string{domain.Allow: "it runs without asking", domain.Ask: "it waits for your approval", domain.Block: "it is refused"}
	p.fields("Call", explanation.Summary, "Verdict", fmt.Sprintf("%s: %s", explanation.Verdict, outcomes[explanation.Verdict]),
		"Type", fmt.Sprintf("%s, by %s", classification.Operation, classification.By), "Judge says", classification.Description,
		"Adds labels", strings.Join(labels, ", "), "Activates", strings.Join(explanation.Activated, ", "))
	if len(explanation.Findings) == 0 {
		p.line("\nNo rule or policy objects.")
		return
	}
	p.line("\nWhy")
	for _, finding := range explanation.Findings {
		stands := string(finding.Verdict)
		if finding.LiftedBy != "" {
			stands = "lifted by " + finding.LiftedBy
		}
		p.line("  %s (%s): %s", finding.Rule, stands, finding.Reason)
	}
}
