package guard

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"holdfast/activities/guard/rules"
	"holdfast/activities/tools"
	"holdfast/internal/domain"
)

// leftOpen stands in for a required argument that a step does not name.
const leftOpen = "(left open)"

// plan is what the guard expects of each step, counting what the steps before it bring about.
type plan []foreseen

type foreseen struct {
	domain.PlanStep
	call Case
}

// foresee plays a plan's steps through the guard. Each is judged again when it comes.
func (s *session) foresee(ctx context.Context, action domain.Action) (plan, error) {
	in, err := tools.Arguments[struct {
		Steps []struct {
			Tool, Description string
			Arguments         map[string]json.RawMessage
		}
	}](action.Arguments)
	if err != nil {
		return nil, err
	}
	steps := make(plan, len(in.Steps))
	for i, asked := range in.Steps {
		maps.DeleteFunc(asked.Arguments, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
		steps[i].PlanStep = domain.PlanStep{Number: i + 1, Tool: asked.Tool, Description: asked.Description, Pinned: asked.Arguments}
		err := s.foreseeStep(ctx, &steps[i])
		if domain.CodeOf(err) == domain.Internal {
			return nil, err
		}
		if err != nil {
			steps[i].Problem = s.options.Scrubber.String(domain.MessageOf(err))
		}
	}
	return steps, nil
}

func (s *session) foreseeStep(ctx context.Context, step *foreseen) error {
	tool, err := s.options.Tools.Find(s.run, step.Tool)
	if err != nil {
		return err
	}
	arguments, err := step.fill(tool.Spec().Schema)
	if err != nil {
		return err
	}
	action, err := s.options.Tools.Describe(ctx, s.run, domain.ToolCall{Name: step.Tool, Arguments: arguments})
	if err != nil {
		return err
	}
	step.Definition, step.Object = action.Definition, action.Object
	if step.SkillHash = action.SkillHash; !strings.Contains(action.Path, leftOpen) && !slices.Contains(step.Open, "path") {
		step.Path = action.Path
	}
	if action.Skill != "" {
		s.assumeActivated(action.Skill)
	}
	var w weighed
	step.call, w, err = s.play(ctx, action)
	step.Findings = slices.DeleteFunc(w.findings, func(finding domain.Finding) bool { return finding.LiftedBy != "" || finding.Verdict == domain.Allow })
	return err
}

// assumeActivated counts on a skill being read before it is run, whether or not the plan says so.
func (s *session) assumeActivated(skill string) {
	for _, rule := range s.rules {
		if met, _ := rule.Triggered(rules.Facts{Action: domain.Action{Skill: skill}}); met {
			s.marks[domain.Mark{Kind: domain.MarkActivated, Name: rule.ID}] = true
		}
	}
}

// fill notes which arguments the step leaves open, and returns a whole set to try it with.
func (f *foreseen) fill(schemaJSON json.RawMessage) (json.RawMessage, error) {
	var schema struct {
		Properties map[string]struct{ Type any }
		Required   []string
	}
	if err := json.Unmarshal(schemaJSON, &schema); err != nil {
		return nil, domain.Errorf(domain.Invalid, "The arguments of %s cannot be planned.", f.Tool)
	}
	standIns := map[string]any{"array": []any{}, "object": struct{}{}, "boolean": false, "integer": 1, "number": 1}
	arguments := map[string]any{}
	for name, value := range f.Pinned {
		arguments[name] = value
	}
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		if _, pinned := f.Pinned[name]; pinned {
			continue
		}
		if f.Open = append(f.Open, name); !slices.Contains(schema.Required, name) {
			continue
		}
		f.Vague, arguments[name] = true, leftOpen
		if standIn, found := standIns[fmt.Sprint(schema.Properties[name].Type)]; found {
			arguments[name] = standIn
		}
	}
	return json.Marshal(arguments)
}

func (p plan) steps() []domain.PlanStep {
	var steps []domain.PlanStep
	for _, step := range p {
		steps = append(steps, step.PlanStep)
	}
	return steps
}

// asks leaves out the steps that are blocked, since no answer could help them.
func (f foreseen) asks() []domain.Finding {
	if domain.Strictest(f.Findings) != domain.Ask {
		return nil
	}
	return f.Findings
}

func (p plan) asks() (asks []domain.Finding) {
	for _, step := range p {
		asks = union(asks, step.asks())
	}
	return asks
}

func (p plan) labels() (labels []domain.Label) {
	for _, step := range p {
		labels = union(labels, step.call.Labels, step.call.Classification.Labels)
	}
	return labels
}

func (p plan) offers() (offers []domain.Terms) {
	for _, step := range p {
		offers = append(offers, termsFor(step.call, step.asks(), step.Number)...)
	}
	return slices.DeleteFunc(offers, func(terms domain.Terms) bool { return strings.Contains(terms.Covers, leftOpen) })
}

func (p plan) show() string {
	shown := make([]string, len(p))
	for i, step := range p {
		shown[i] = step.show()
	}
	return paragraphs(shown...)
}

func (f foreseen) show() string {
	title := fmt.Sprintf("**Step %d:** ", f.Number)
	if f.Problem != "" {
		return title + code(f.Tool) + " cannot be checked ahead, so this plan does not cover it: " + code(f.Problem)
	}
	action := f.call.Action
	if action.Arguments, _ = json.Marshal(f.Pinned); f.Vague {
		action.Diff = ""
	}
	var notes []string
	if len(f.Open) > 0 {
		notes = append(notes, "- Left open, for the agent to choose: "+codes(f.Open))
	}
	if f.Description != "" {
		notes = append(notes, "- The agent says: "+code(domain.Clip(f.Description, 300)))
	}
	switch domain.Strictest(f.Findings) {
	case domain.Allow:
		notes = append(notes, "- Needs no approval")
	case domain.Ask:
		notes = append(notes, "- Asks because of "+codes(ruleIDs(f.Findings)))
	default:
		notes = append(notes, "- Blocked, whatever you answer, by "+codes(ruleIDs(standing(f.Findings, domain.Block))))
	}
	return title + code(action.Summary) + "\n" + showAction(action, notes...)
}
