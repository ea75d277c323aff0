package guard

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"holdfast/activities/guard/rules"
	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/intake"
	"holdfast/internal/strictyaml"
)

// Commands returns the guard's slash commands.
func (g *Guard) Commands() []intake.Command {
	inSession := func(run func(*session, context.Context, intake.Invocation) (string, error)) func(context.Context, intake.Invocation) (string, error) {
		return func(ctx context.Context, call intake.Invocation) (string, error) {
			s, err := g.open(ctx, call.Tx.Reader, call.Tx.Run())
			if err != nil {
				return "", err
			}
			return run(s, ctx, call)
		}
	}
	return []intake.Command{
		{Name: "rules", Help: "List the rules, and which are in force here", Run: inSession((*session).rulesCommand)},
		{Name: "disable", Admin: true, Args: "<rule>", Help: "Switch a rule off for this conversation", Run: inSession((*session).disableCommand)},
		{Name: "enable", Args: "<rule>", Help: "Switch it on again", Run: inSession((*session).enableCommand)},
		{Name: "session", Help: "Show what the guard knows about this conversation", Run: inSession((*session).sessionCommand)},
		{Name: "vouch", Admin: true, Args: "[sensitive|all]", Help: "Say that you trust what this conversation has read", Run: inSession((*session).vouchCommand)},
		{Name: "grants", Help: "List what is allowed or refused without asking", Run: grantsCommand},
		{Name: "revoke", Args: "<grant>", Help: "Take a grant back", Run: revokeCommand},
	}
}

func (s *session) rulesCommand(context.Context, intake.Invocation) (string, error) {
	var lines []string
	for _, rule := range s.statuses() {
		lines = append(lines, fmt.Sprintf("- %s (%s, %s): %s", code(rule.ID), rule.State, rule.Mode, prose(rule.Description)))
	}
	list := cmp.Or(strings.Join(lines, "\n"), "There are no rules in rules.yaml.")
	if err := s.Guard.rules.Err(); err != nil {
		return paragraphs(list, "These are the last good rules, because the file does not load:\n"+block("text", err.Error())), nil
	}
	return list, nil
}

func (s *session) namedRule(name string) (rules.Rule, error) {
	name = strings.Trim(name, "`\"' ")
	if i := rules.Find(s.rules, name); i >= 0 {
		return s.rules[i], nil
	}
	ids := make([]string, len(s.rules))
	for i, rule := range s.rules {
		ids[i] = rule.ID
	}
	switch near := strictyaml.Nearest(name, ids); {
	case name == "":
		return rules.Rule{}, domain.Errorf(domain.Invalid, "Name a rule. /rules lists them.")
	case name == RuleFloor:
		return rules.Rule{}, domain.Errorf(domain.Forbidden, "%s is not a rule and cannot be switched off. /vouch or /new clears what it rests on.", RuleFloor)
	case near != "":
		return rules.Rule{}, domain.Errorf(domain.NotFound, "There is no rule %s. Did you mean %s?", code(name), code(near))
	default:
		return rules.Rule{}, domain.Errorf(domain.NotFound, "There is no rule %s. /rules lists them.", code(domain.Clip(name, 80)))
	}
}

func (s *session) disableCommand(ctx context.Context, call intake.Invocation) (string, error) {
	rule, err := s.namedRule(call.Args)
	if err != nil {
		return "", err
	}
	reply := fmt.Sprintf("Warning: %s is disabled in this conversation, and no longer guards %s. `/enable %s` undoes this.", code(rule.ID), prose(rule.Effect), rule.ID)
	return reply, call.Tx.AddMarks(ctx, domain.Mark{Kind: domain.MarkDisabled, Name: rule.ID})
}

func (s *session) enableCommand(ctx context.Context, call intake.Invocation) (string, error) {
	rule, err := s.namedRule(call.Args)
	if err != nil {
		return "", err
	}
	mark := domain.Mark{Kind: domain.MarkDisabled, Name: rule.ID}
	delete(s.marks, mark)
	return fmt.Sprintf("%s is enabled, and is %s.", code(rule.ID), s.stateOf(rule)), call.Tx.RemoveMark(ctx, mark)
}

func (s *session) sessionCommand(context.Context, intake.Invocation) (string, error) {
	named := func(kind domain.MarkKind) (names []string) {
		for mark := range s.marks {
			if mark.Kind == kind {
				names = append(names, mark.Name)
			}
		}
		slices.Sort(names)
		return names
	}
	var triggered []string
	for _, rule := range s.rules {
		if !rule.Always() && s.stateOf(rule) == stateActive {
			triggered = append(triggered, rule.ID)
		}
	}
	line := func(title string, items []string) string { return "- " + title + ": " + cmp.Or(codes(items), "none") }
	return strings.Join([]string{
		fmt.Sprintf("Conversation %s (%s)", code(s.run.Conversation), s.run.ConversationID),
		line("Activated rules", triggered), line("Disabled rules", named(domain.MarkDisabled)),
		line("Approved credentials", named(domain.MarkCredential)),
		line("Untrusted data", sourcesOf(s.labels, domain.Untrusted)), line("Sensitive data", sourcesOf(s.labels, domain.Sensitive)),
	}, "\n"), nil
}

func (s *session) vouchCommand(ctx context.Context, call intake.Invocation) (string, error) {
	kinds, known := map[string][]domain.LabelKind{
		"": {domain.Untrusted}, "untrusted": {domain.Untrusted}, "sensitive": {domain.Sensitive}, "all": {domain.Untrusted, domain.Sensitive},
	}[strings.ToLower(call.Args)]
	if !known {
		return "", domain.Errorf(domain.Invalid, "Nothing was cleared. Send /vouch for untrusted data, /vouch sensitive, or /vouch all.")
	}
	var lines []string
	for _, kind := range kinds {
		if err := s.clear(ctx, call.Tx, kind); err != nil {
			return "", err
		}
		if sources := sourcesOf(s.labels, kind); len(sources) > 0 {
			lines = append(lines, fmt.Sprintf("No longer counted as %s: %s.", kind, codes(sources)))
		} else {
			lines = append(lines, fmt.Sprintf("Nothing here counts as %s now.", kind))
		}
	}
	waiting, err := call.Tx.Approvals(ctx, call.Who, db.ApprovalFilter{State: domain.ApprovalPending, AskedIn: s.run.Conversation}, db.Paging{Limit: 1})
	if len(waiting.Items) > 0 {
		lines = append(lines, "The approval that is waiting still needs its answer.")
	}
	return strings.Join(lines, "\n"), err
}

// clear takes a kind of label off the conversation, off the memory files that brought it, and off the rule that it triggered.
func (s *session) clear(ctx context.Context, run *db.RunTx, kind domain.LabelKind) error {
	files, err := run.FileLabels(ctx, s.run.Owner)
	if err != nil {
		return err
	}
	for _, file := range files {
		if file.Label.Kind == kind && slices.Contains(s.labels, carried(file)) {
			if err := run.UnlabelFile(ctx, file); err != nil {
				return err
			}
		}
	}
	for _, rule := range s.rules {
		if rule.Label() == kind {
			if err := run.RemoveMark(ctx, domain.Mark{Kind: domain.MarkActivated, Name: rule.ID}); err != nil {
				return err
			}
		}
	}
	return run.ClearLabels(ctx, kind)
}

func grantsCommand(ctx context.Context, call intake.Invocation) (string, error) {
	page, err := call.Tx.Grants(ctx, call.Who, db.Paging{})
	if err != nil || len(page.Items) == 0 {
		return "There are no grants.", err
	}
	lines := make([]string, len(page.Items))
	for i, grant := range page.Items {
		lines[i] = fmt.Sprintf("- `%s`, %s: %s", grant.ID, prose(grant.Lasts()), describeTerms(grant.Terms))
	}
	closing := "`/revoke ID` takes one back."
	if page.Next != "" {
		closing += " `holdfast grants` lists the older ones too."
	}
	return paragraphs(strings.Join(lines, "\n"), closing), nil
}

func revokeCommand(ctx context.Context, call intake.Invocation) (string, error) {
	if call.Args == "" {
		return "", domain.Errorf(domain.Invalid, "Name a grant. /grants lists them.")
	}
	grant, err := call.Tx.RevokeGrant(ctx, call.Who, strings.Trim(call.Args, "`"))
	return fmt.Sprintf("Revoked %s: %s.", grant.ID, grant.Terms.Covers), err
}
