package client

import (
	"context"
	"encoding/json"
	"net/url"
	"strconv"
	"time"

	"holdfast/internal/domain"
)

// Timeline is a run's tape for a person to read.
type Timeline struct {
	Run     Run             `json:"run"`
	Entries []TimelineEntry `json:"entries" nullable:"false"`
	// Usage covers every model call of the run, the judge's included.
	Usage       domain.Spend `json:"usage"`
	Requests    []int        `json:"requests" nullable:"false" doc:"The model steps whose request is kept"`
	TemporalURL string       `json:"temporal_url,omitempty" doc:"The path of the run's workflow in the Temporal UI, for an admin"`
	More        bool         `json:"more,omitempty" doc:"The run has more steps than a timeline holds. Its tape has them all"`
}

// TimelineEntry is one step in words.
type TimelineEntry struct {
	Seq        int             `json:"seq"`
	Type       domain.StepType `json:"type"`
	At         time.Time       `json:"at"`
	DurationMs int64           `json:"duration_ms" doc:"How long the model, the tool or the person took; for other steps, the time since the one before"`
	Headline   string          `json:"headline"`
	Texts      []string        `json:"texts" nullable:"false" doc:"Each is clipped at 4,000 bytes"`
	ModelStep  int             `json:"model_step,omitempty" doc:"Set on a model's reply or failure"`
	Verdict    domain.Verdict  `json:"verdict,omitempty" enum:"allow,ask,block"`
	Failed     bool            `json:"failed,omitempty"`
	Reused     bool            `json:"reused,omitempty" doc:"A fork took this reply or result from its original"`
	Usage      *domain.Spend   `json:"usage,omitempty"`
}

// ModelRequest returns what the model was sent at a step of a run.
func (c *Client) ModelRequest(ctx context.Context, id domain.RunID, step int) (json.RawMessage, error) {
	return Call[json.RawMessage](ctx, c, Request{
		Path: "/runs/" + url.PathEscape(string(id)) + "/request", Query: Paging{}.query(map[string]string{"step": strconv.Itoa(step)}),
	})
}
