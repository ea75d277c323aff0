package guard

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"holdfast/activities/guard/rules"
	"holdfast/internal/domain"
)

// maxSourcesShown bounds the sources that a prompt names for each label.
const maxSourcesShown = 5

// shownByDiff are the arguments for which a diff stands.
var shownByDiff = []string{"content", "files", "old_text", "new_text"}

// compose words the question about a call, or about the plan that it brings.
func (s *session) compose(id string, call Case, asks []domain.Finding, steps plan) domain.Question {
	all := union(asks, steps.asks())
	question := domain.Question{Action: call.Action, Rules: ruleIDs(all), Asks: all, Plan: steps.steps(), Offers: termsFor(call, asks, 0)}
	what, labels := showAction(call.Action), union(call.Labels, call.Classification.Labels)
	if len(steps) > 0 {
		what, labels, question.Offers = steps.show(), steps.labels(), steps.offers()
	}
	if question.ForAdmin = slices.ContainsFunc(all, func(ask domain.Finding) bool { return ask.ForAdmin }); question.ForAdmin {
		question.Offers = nil // The grant would be the asker's, and out of the admin's sight.
	}
	question.Scopes, question.DefaultScope = s.scopes(question, all)
	if len(question.Offers) > 0 && len(steps) == 0 {
		if question.Sandbox = s.sandboxTerms(call, asks); question.Sandbox != nil {
			question.Scopes = append(question.Scopes, domain.ScopeSandbox)
		}
	}
	answers := fmt.Sprintf("Answer `/approve %s` or `/deny %s`, with a reason if you like.", id, id)
	if len(steps) > 0 {
		answers += fmt.Sprintf(" `/approve %s %d only` approves just the steps that you name, as in `1,3-4`.", id, len(steps))
	}
	if len(steps) > 0 && question.DefaultScope == "" {
		answers += " Each step is good for one use, in this turn."
	}
	if question.ForAdmin {
		answers = fmt.Sprintf("This is a request from the user %s. Only an admin can answer it, and the admins have been asked. %s", code(s.run.Author), answers)
	}
	question.Prompt = s.options.Scrubber.String(paragraphs(
		s.heading(code(call.Action.Summary)), what, "Why it asks:\n"+showFindings(all), s.showLabels(labels, question.Rules),
		answers, s.showOffers(id, question), showSandboxOffer(id, question.Sandbox),
	))
	return question
}

// scopes lets a plain approval stand for a job's later runs. Outsiders steer a webhook,
// and the floor and require_approval take a deliberate answer, so there it means once.
// So it does where something that no grant can lift would ask again anyway.
func (s *session) scopes(question domain.Question, asks []domain.Finding) (offered []domain.Scope, plain domain.Scope) {
	if len(question.Offers) == 0 {
		return nil, ""
	}
	offered = []domain.Scope{domain.ScopeConversation, domain.ScopeSpan}
	if s.run.By().IsAdmin() {
		offered = append(offered, domain.ScopeAlways)
	}
	if s.run.Source == "" {
		return offered, ""
	}
	deliberate := func(ask domain.Finding) bool {
		return !ask.Grantable || isFloor(ask) || ask.Rule == RuleRequireApproval
	}
	if !slices.ContainsFunc(asks, deliberate) && strings.HasPrefix(s.run.Source, "job:") {
		plain = domain.ScopeSource
	}
	return append(offered, domain.ScopeSource), plain
}

func (s *session) isWebhook() bool { return strings.HasPrefix(s.run.Source, "webhook:") }

func (s *session) showOffers(id string, question domain.Question) string {
	if len(question.Offers) == 0 {
		return ""
	}
	word := "job"
	if s.isWebhook() {
		word = "webhook"
	}
	lead, always := "To be asked less, add `conversation` or `for 2h`.", ""
	if slices.Contains(question.Scopes, domain.ScopeAlways) {
		lead, always = "To be asked less, add `conversation`, `for 2h` or `always` (everywhere, until you `/revoke` it).", ", or `always` (everywhere, until you `/revoke` it)"
	}
	switch {
	case question.DefaultScope == domain.ScopeSource:
		lead = fmt.Sprintf("Approving also holds for this job's later runs, until the job changes; `/approve %s once` does not.", id)
	case s.run.Options.Lineage != nil:
		lead = fmt.Sprintf("A plain approval is for this call only. `/approve %s team` also holds for the other agents at work on this request. Or add `for 2h`%s.", id, always)
	case s.run.Source != "":
		lead = fmt.Sprintf("A plain approval is for this run only. `/approve %s %s` also holds for this %s's later runs, until it changes. Or add `for 2h`%s.", id, word, word, always)
	}
	lines := make([]string, len(question.Offers))
	for i, terms := range question.Offers {
		lines[i] = "- " + describeTerms(terms)
	}
	return lead + " That allows:\n" + strings.Join(union(lines), "\n")
}

func describeTerms(terms domain.Terms) string {
	if terms.Refuses {
		return terms.Covers + " is refused instead of asking"
	}
	text := fmt.Sprintf("%s, lifting %s", terms.Covers, codes(ruleIDs(terms.Lifts)))
	if slices.ContainsFunc(terms.Lifts, isFloor) {
		text += ". Untrusted or sensitive data from any new source asks again"
	} else if slices.ContainsFunc(terms.Lifts, guardsSensitive) {
		text += ". Sensitive data from any new source asks again"
	}
	return text + "."
}

func paragraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

func (s *session) heading(what string) string {
	if s.run.Source == "" {
		return "**Approval needed:** " + what
	}
	return fmt.Sprintf("**Approval needed** for %s: %s", prose(s.sourceTitle()), what)
}

func (s *session) sourceTitle() string { return cmp.Or(s.run.Options.SourceTitle, s.run.Source) }

// showAction shows all that an approval binds.
func showAction(action domain.Action, notes ...string) string {
	var arguments map[string]json.RawMessage
	_ = json.Unmarshal(action.Arguments, &arguments) // The registry made them, from an object.
	facts, blocks := []string{"- Tool: " + code(action.Tool)}, []string{}
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		value := string(arguments[name])
		_ = json.Unmarshal(arguments[name], &value) // Anything but a string is shown as JSON.
		switch {
		case slices.Contains(shownByDiff, name) && action.Diff != "":
		case value == action.Command && value != "":
			blocks = append(blocks, code(name)+":\n"+block("sh", value))
		case len(value) > 100 || strings.Contains(value, "\n"):
			blocks = append(blocks, code(name)+":\n"+block("text", value))
		default:
			facts = append(facts, "- "+code(name)+": "+code(value))
		}
	}
	if (action.Skill != "" || action.Definition != "") && action.Command != "" && !slices.Contains(blocks, code("command")+":\n"+block("sh", action.Command)) {
		blocks = append(blocks, "That runs as:\n"+block("sh", action.Command))
	}
	if action.Diff != "" {
		blocks = append(blocks, block("diff", action.Diff))
	}
	for _, credential := range action.Credentials {
		facts = append(facts, fmt.Sprintf("- Credential: %s, from %s", code(credential.Name), code(credential.VaultPath)))
	}
	if action.Network && len(action.Hosts) > 0 {
		facts = append(facts, "- Network: yes; it names "+codes(action.Hosts))
	} else if action.Network {
		facts = append(facts, "- Network: yes, to any host")
	}
	return paragraphs(append([]string{strings.Join(append(facts, notes...), "\n")}, blocks...)...)
}

func codes(items []string) string {
	shown := make([]string, len(items))
	for i, item := range items {
		shown[i] = code(item)
	}
	return strings.Join(shown, ", ")
}

func showFindings(findings []domain.Finding) string {
	lines := make([]string, len(findings))
	for i, finding := range findings {
		lines[i] = "- " + code(finding.Rule) + ": " + prose(finding.Reason)
	}
	return strings.Join(lines, "\n")
}

// showLabels says where the labels behind the findings came from.
func (s *session) showLabels(labels []domain.Label, asking []string) string {
	labels = slices.DeleteFunc(labels, func(label domain.Label) bool {
		return !slices.Contains(asking, RuleFloor) && !slices.ContainsFunc(s.rules, func(rule rules.Rule) bool {
			return rule.Label() == label.Kind && slices.Contains(asking, rule.ID)
		})
	})
	if len(labels) == 0 {
		return ""
	}
	inFiles := slices.ContainsFunc(labels, func(label domain.Label) bool {
		return strings.HasPrefix(label.Source, memorySource) || strings.HasPrefix(label.Source, copySource)
	})
	if readElsewhere(s.run) {
		text := describeLabels(labels, "`holdfast labels`") + " These labels are in the run's own conversation, " + code(s.run.Conversation) + "."
		if inFiles {
			text += " To clear a file, have it read in a chat of your own and vouch for it there."
		}
		return text
	}
	vouch := "`/vouch` if you trust what was read"
	if !holds(labels, domain.Untrusted) {
		vouch = "`/vouch sensitive` if it may leave this machine"
	}
	if inFiles {
		return describeLabels(labels, "`/session`") + " A file's label outlasts `/new`, so check the file and send " + vouch + "."
	}
	return describeLabels(labels, "`/session`") + " To clear that, start afresh with `/new`, or send " + vouch + "."
}

// readElsewhere is true of a run whose prompts are read in another chat, where a command would act on that chat.
func readElsewhere(run domain.Run) bool { return run.Source != "" || run.Options.ApprovalTarget != nil }

func describeLabels(labels []domain.Label, lister string) string {
	var sentences []string
	for _, kind := range []domain.LabelKind{domain.Untrusted, domain.Sensitive} {
		sources := sourcesOf(labels, kind)
		if len(sources) == 0 {
			continue
		}
		sentence := fmt.Sprintf("The %s data comes from %s", kind, codes(sources[:min(len(sources), maxSourcesShown)]))
		if more := len(sources) - maxSourcesShown; more > 0 {
			sentence += fmt.Sprintf(" and %d more (%s lists them)", more, lister)
		}
		sentences = append(sentences, sentence+".")
	}
	return strings.Join(sentences, " ")
}

func sourcesOf(labels []domain.Label, kind domain.LabelKind) (sources []string) {
	for _, label := range labels {
		if label.Kind == kind {
			sources = append(sources, label.Source)
		}
	}
	return sources
}
