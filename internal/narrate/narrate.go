// Package narrate puts the steps of a tape into words, for the command line and the console.
package narrate

import (
	"encoding/json"
	"fmt"
	"strings"

	"holdfast/internal/domain"
)

// account is a step in words: a headline, and texts to print below it.
type account struct {
	headline string
	texts    []string
}

// narrators holds the types of step that read better than their JSON.
var narrators = map[domain.StepType]func(domain.Step) (account, error){
	domain.StepReceived:          narrator(narrateReceived),
	domain.StepAttached:          narrator(func(struct{}) account { return account{} }),
	domain.StepStarted:           narrator(func(struct{}) account { return account{} }),
	domain.StepModelReply:        narrator(narrateReply),
	domain.StepModelRetry:        narrator(func(retry domain.ModelRetry) account { return account{texts: []string{retry.Reason}} }),
	domain.StepClassified:        narrator(narrateClassified),
	domain.StepVerdict:           narrator(narrateVerdict),
	domain.StepApprovalRequested: narrator(narrateApproval),
	domain.StepApprovalDecided:   narrator(narrateApproval),
	domain.StepCredentials:       narrator(narrateCredentials),
	domain.StepDestination:       narrator(narrateDestination),
	domain.StepEffectClaimed:     narrator(narrateEffect),
	domain.StepEffectFinished:    narrator(narrateEffect),
	domain.StepToolResult:        narrator(narrateResult),
	domain.StepGrantEnded:        narrator(narrateGrantEnded),
	domain.StepErased:            narrator(narrateErasure),
	domain.StepHookClaimed:       narrator(narrateHook),
	domain.StepHookOutcome:       narrator(narrateHook),
	domain.StepCompleted:         narrator(narrateEnding),
	domain.StepFailed:            narrator(narrateEnding),
	domain.StepCancelled:         narrator(narrateEnding),
}

func narrator[T any](narrate func(T) account) func(domain.Step) (account, error) {
	return func(step domain.Step) (account, error) {
		data, err := domain.DataOf[T](step)
		return narrate(data), err
	}
}

// Step returns a step's headline and the texts that go below it. Any of them may be empty.
func Step(step domain.Step) (headline string, texts []string) {
	told := narrate(step)
	return told.headline, told.texts
}

func narrate(step domain.Step) account {
	if len(step.Data) == 0 || string(step.Data) == "null" {
		return account{headline: "(erased)"}
	}
	if known := narrators[step.Type]; known != nil {
		if told, err := known(step); err == nil {
			return told
		}
	}
	return account{texts: []string{string(step.Data)}}
}

func labelled(labels []domain.Label) string {
	var words string
	for _, label := range labels {
		words += fmt.Sprintf(" [%s: %s]", label.Kind, label.Source)
	}
	return words
}

func narrateReceived(received domain.Received) account {
	return account{labelled(received.Labels), []string{received.Message.Text()}}
}

func narrateReply(reply domain.ModelReply) account {
	told := account{
		fmt.Sprintf("step %d, %s, %d tokens in, %d out, %d ms", reply.Step, reply.Message.Model, reply.Usage.InputTokens, reply.Usage.OutputTokens, reply.DurationMs),
		[]string{reply.Message.Text()},
	}
	for _, call := range reply.Message.Calls() {
		told.texts = append(told.texts, "→ "+Call(call))
	}
	return told
}

// Call writes a tool call on one line.
func Call(call domain.ToolCall) string {
	arguments, err := json.Marshal(call.Arguments)
	if err != nil || call.Malformed != "" {
		return call.Name + " " + call.Malformed
	}
	return call.Name + " " + htmlEscapes.Replace(string(arguments))
}

// htmlEscapes undoes what Go's JSON encoder does to the characters that commands are full of.
var htmlEscapes = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

type classifiedStep struct {
	Action         domain.Action
	Classification struct {
		Operation       string `json:"operation_type"`
		Description, By string
	}
}

func narrateClassified(step classifiedStep) account {
	found := step.Classification
	return account{fmt.Sprintf("%s is %s (by %s)", step.Action.Tool, found.Operation, found.By), []string{found.Description}}
}

type verdictStep struct {
	Verdict  string
	Findings []struct{ Check, Rule, Verdict, Reason string }
}

func narrateVerdict(step verdictStep) account {
	told := account{headline: step.Verdict}
	for _, finding := range step.Findings {
		told.texts = append(told.texts, fmt.Sprintf("%s (%s): %s", strings.TrimSpace(finding.Check+" "+finding.Rule), finding.Verdict, finding.Reason))
	}
	return told
}

func narrateApproval(step domain.ApprovalStep) account {
	approval := step.Approval
	if approval.State == domain.ApprovalPending {
		return account{approval.ID + " for " + strings.Join(approval.Question.Rules, ", "), []string{approval.Question.Action.Summary}}
	}
	told := account{approval.ID + " " + string(approval.State), []string{approval.Decision.Reason}}
	if approval.DecidedBy != "" {
		told.headline += " by " + approval.DecidedBy
	}
	return told
}

func narrateCredentials(fetched domain.CredentialsFetched) account {
	names := make([]string, len(fetched.Credentials))
	for i, credential := range fetched.Credentials {
		names[i] = credential.Name
	}
	return account{headline: strings.Join(names, ", ")}
}

func narrateEffect(step domain.EffectStep) account {
	return account{headline: step.Effect.Tool + " " + string(step.Effect.Outcome)}
}

func narrateResult(result domain.ToolResult) account {
	told := account{result.Message.Tool, []string{result.Message.Text()}}
	if result.Message.IsError {
		told.headline += " failed"
	}
	if result.Reused() {
		told.headline += ", from the record"
	}
	told.headline += labelled(result.Labels)
	return told
}

func narrateEnding(ending domain.Ending) account {
	if ending.Message == nil {
		return account{} // The reply is the model's, just above.
	}
	return account{texts: []string{ending.Reply, ending.Error}}
}

func narrateGrantEnded(ended domain.GrantEnded) account {
	if ended.By == "" {
		return account{headline: ended.Grant + " is void, because its job or webhook changed"}
	}
	return account{headline: ended.Grant + " was revoked by " + ended.By}
}

func narrateHook(outcome domain.HookOutcome) account {
	return account{
		fmt.Sprintf("%s on %s %s", outcome.Hook, outcome.Event, outcome.Action),
		[]string{outcome.Reason, outcome.Error, htmlEscapes.Replace(string(outcome.Value))},
	}
}

func narrateErasure(erasure domain.Erasure) account {
	told := account{headline: "the steps above, by " + erasure.By}
	if erasure.Damage != nil {
		told.texts = []string{"Before the erasure: " + Damage(*erasure.Damage)}
	}
	return told
}

var damageInWords = map[domain.DamageKind]string{
	domain.EntryChanged:      "was changed",
	domain.EntryMissing:      "is missing",
	domain.TapeCutOff:        "and all after it were cut off",
	domain.ContentChanged:    "has changed content",
	domain.ContentMissing:    "has lost its content, and no erasure is recorded",
	domain.HeadChanged:       "is not the head that the run's row records",
	domain.RunDeleted:        "was deleted",
	domain.CheckpointChanged: "was changed, or signed with another state/checkpoint.key",
	domain.CheckpointMissing: "is missing from state/journal",
}

// Damage says where a tape is damaged, and how.
func Damage(damage domain.Damage) string {
	subject := "Run " + string(damage.Run)
	if damage.Run == "" {
		subject = fmt.Sprintf("Checkpoint %d", damage.Checkpoint)
	} else if damage.Kind != domain.RunDeleted {
		subject += fmt.Sprintf(": step %d", damage.Seq)
	}
	if damage.Type != "" {
		subject += " (" + domain.Clip(strings.Join(strings.Fields(string(damage.Type)), " "), 60) + ")"
	}
	return subject + " " + damageInWords[damage.Kind] + "."
}

func narrateDestination(destination domain.Destination) account {
	if destination.Allowed {
		return account{headline: "allowed " + destination.Target}
	}
	return account{"refused " + destination.Target, []string{destination.Reason}}
}
