package openclaw

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/domain"
	"holdfast/internal/duration"
	"holdfast/internal/jobs"
)

const (
	payloadTurn  = "agentTurn"
	payloadEvent = "systemEvent"
	// maxAnnotationBytes bounds each text that is kept only to be given back.
	maxAnnotationBytes = 2000
)

// cronPatch is the params of cron.add, and the patch of cron.update.
type cronPatch struct {
	Name        *string       `json:"name"`
	Description *string       `json:"description"`
	AgentID     string        `json:"agentId"`
	SessionKey  string        `json:"sessionKey"`
	Enabled     *bool         `json:"enabled"`
	WakeMode    *string       `json:"wakeMode"`
	Schedule    *cronSchedule `json:"schedule"`
	Payload     *cronPayload  `json:"payload"`
	Delivery    *cronDelivery `json:"delivery"`

	DeleteAfterRun *bool `json:"deleteAfterRun"`
}

type cronSchedule struct {
	Kind     string `json:"kind"`
	At       string `json:"at,omitempty"`
	EveryMs  int64  `json:"everyMs,omitempty"`
	AnchorMs int64  `json:"anchorMs,omitempty"`
	Expr     string `json:"expr,omitempty"`
	TZ       string `json:"tz,omitempty"`
	// StaggerMs is read only to be refused.
	StaggerMs int64 `json:"staggerMs,omitempty"`
}

type cronPayload struct {
	Kind       string    `json:"kind"`
	Text       string    `json:"text,omitempty"`
	Message    string    `json:"message,omitempty"`
	Model      string    `json:"model,omitempty"`
	ToolsAllow *[]string `json:"toolsAllow,omitempty"`
	// Thinking and TimeoutSeconds are read only to be refused.
	Thinking       string  `json:"thinking,omitempty"`
	TimeoutSeconds float64 `json:"timeoutSeconds,omitempty"`
}

type cronDelivery struct {
	Mode    string `json:"mode"`
	Channel string `json:"channel,omitempty"`
	To      string `json:"to,omitempty"`
}

func (p cronPatch) apply(service *jobs.Service, spec *domain.JobSpec) (err error) {
	// Clients send back the main that they were shown, which must not take the job from its route.
	if agent := strings.ToLower(p.AgentID); agent != "" && agent != cmp.Or(spec.Agent, mainAgent) {
		spec.Agent = agent
	}
	if p.Name != nil {
		spec.Name = *p.Name
	}
	if p.DeleteAfterRun != nil {
		spec.RemoveWhenDone = *p.DeleteAfterRun
	}
	annotate(spec, "description", p.Description)
	annotate(spec, "wakeMode", p.WakeMode)
	if p.Schedule != nil {
		if spec.Schedule, err = p.Schedule.read(spec.Schedule); err != nil {
			return err
		}
	}
	if p.Payload != nil {
		if err := p.Payload.apply(service, spec); err != nil {
			return err
		}
	}
	if p.SessionKey != "" {
		madeIn, err := conversationOf(p.SessionKey)
		if err != nil {
			return err
		}
		spec.ApprovalTarget = &domain.Target{Conversation: madeIn}
		if spec.Deliver != nil && *spec.Deliver == (domain.Target{}) {
			spec.Deliver = spec.ApprovalTarget
		}
	}
	if p.Delivery != nil {
		spec.Deliver, err = p.Delivery.read(*spec)
	}
	return err
}

func annotate(spec *domain.JobSpec, key string, value *string) {
	if value != nil {
		annotations := map[string]string{}
		maps.Copy(annotations, spec.Annotations)
		annotations[key], spec.Annotations = domain.Clip(*value, maxAnnotationBytes), annotations
	}
}

func (s cronSchedule) read(before domain.Schedule) (domain.Schedule, error) {
	// A schedule that names no instant to count from keeps the job's, which an edit renews if the text differs.
	when := domain.Schedule{Timezone: s.TZ, Since: before.Since}
	if s.StaggerMs != 0 {
		return when, invalid("staggerMs is not supported: a job starts at its exact time. Leave it out, or give the jobs different times.")
	}
	switch s.Kind {
	case "cron":
		when.Text = s.Expr
	case "at":
		when.Text = "at " + s.At
	case "every":
		when.Text = fmt.Sprintf("every %dms", s.EveryMs)
		if length, err := duration.Parse(fmt.Sprintf("%dms", s.EveryMs)); err == nil {
			when.Text = "every " + duration.Format(length)
		}
		if anchor := time.UnixMilli(s.AnchorMs); s.AnchorMs > 0 && anchor.Year() < 9999 {
			when.Since = anchor
		}
	default:
		return when, invalid("The schedule's kind is %q, and must be at, every or cron.", domain.Clip(s.Kind, 40))
	}
	return when, nil
}

func (p cronPayload) apply(service *jobs.Service, spec *domain.JobSpec) error {
	if p.Kind != "" && p.Kind != payloadTurn && p.Kind != payloadEvent {
		return invalid("The payload's kind is %q, and must be %s or %s. To run a command, ask for it in a message.", domain.Clip(p.Kind, 40), payloadTurn, payloadEvent)
	}
	if p.Thinking != "" || p.TimeoutSeconds != 0 {
		return invalid("thinking and timeoutSeconds cannot be set for one job. Leave them out.")
	}
	if p.Kind != "" {
		annotate(spec, "payload", &p.Kind)
	}
	switch text := cmp.Or(p.Message, p.Text); {
	case text == "":
	case spec.Reminder != "" && p.Kind != payloadTurn:
		spec.Reminder = text
	default:
		spec.Instructions, spec.Reminder = text, ""
	}
	spec.Model = cmp.Or(p.Model, spec.Model)
	if p.ToolsAllow == nil {
		return nil
	}
	if spec.Tools = *p.ToolsAllow; slices.Contains(spec.Tools, "*") {
		spec.Tools = nil
	}
	return service.CheckTools(spec.Tools)
}

func (d cronDelivery) read(spec domain.JobSpec) (*domain.Target, error) {
	switch {
	case d.Mode == "none":
		return nil, nil
	case d.Mode == "webhook" && strings.Contains(d.To, "://") || d.Mode == "webhook" && d.To == "":
		return nil, invalid("Add the webhook's URL and secret to webhooks.outbound in the config, and give its name as `to`.")
	case d.Mode == "webhook":
		return &domain.Target{Webhook: d.To}, nil
	case d.Mode != "" && d.Mode != "announce":
		return nil, invalid("The delivery's mode is %q, and must be none, announce or webhook.", domain.Clip(d.Mode, 40))
	case d.Channel != "" && d.Channel != "last" && d.Channel != "webchat":
		return &domain.Target{Channel: strings.ToLower(d.Channel), DM: d.To}, nil
	case d.To != "" && d.Channel != "webchat":
		return nil, invalid("A delivery's `to` needs its channel.")
	case d.To != "":
		name, err := conversationOf(d.To)
		return &domain.Target{Conversation: name}, err
	case d.Mode == "":
		return spec.Deliver, nil
	}
	return cmp.Or(spec.Deliver, spec.ApprovalTarget, &domain.Target{}), nil
}
