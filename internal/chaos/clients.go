package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/sleep"
)

const (
	retryPause = 200 * time.Millisecond
	pollPause  = 300 * time.Millisecond
)

// clients are the people and programs that use Holdfast. They keep what they are told.
type clients struct {
	plan      Plan
	doors     *doors
	stripKeys bool
	transport *http.Transport
	// api has a sound connection.
	api     *client.Client
	mishaps *counter
	// told has a place for each turn, which only that turn's goroutine writes.
	told []Told

	mu           sync.Mutex
	decisions    []*Decision
	serverErrors []string
}

func newClients(options Options, doors *doors, mishaps *counter) *clients {
	c := &clients{
		plan: options.Plan, doors: doors, stripKeys: options.StripKeys, mishaps: mishaps,
		transport: &http.Transport{MaxIdleConnsPerHost: maxUnderWay}, told: make([]Told, len(options.Plan.Turns)),
	}
	c.api = client.Through(&link{clients: c})
	return c
}

// persist repeats a request until it gets an answer or a refusal, as a client with an idempotency key may.
func persist[T any](ctx context.Context, try func() (T, error)) (T, error) {
	for {
		answer, err := try()
		if code := domain.CodeOf(err); err == nil || code != domain.Unavailable && code != domain.Internal || sleep.For(ctx, retryPause) != nil {
			return answer, err
		}
	}
}

// take sends a turn and follows it to its end.
func (c *clients) take(ctx context.Context, turn Turn) {
	told := &c.told[turn.Number-1]
	line := &link{clients: c, loseAnswer: turn.LoseAnswers, cutStreamAt: turn.CutStreamAt}
	api := client.Through(line)
	var err error
	switch turn.Way {
	case Chat:
		told.Run, err = persist(ctx, func() (domain.RunID, error) {
			run, err := api.CreateRun(ctx, client.NewRun{Conversation: turn.Conversation, Message: turn.name()}, turn.name())
			return run.ID, err
		})
	case Socket:
		chat := &socketChat{link: line, turn: turn, told: told}
		told.Stream, err = persist(ctx, func() (Stream, error) { return chat.try(ctx) })
	case Webhook:
		told.Run, err = persist(ctx, func() (domain.RunID, error) { return postWebhook(ctx, line, turn) })
	case Job:
		told.Run, err = scheduleJob(ctx, api, turn, told)
	}
	if err == nil && turn.Way != Socket {
		told.Acknowledged = true
		told.Stream, err = persist(ctx, func() (Stream, error) { return follow(ctx, api, told.Run) })
	}
	if err != nil {
		told.Trouble = err.Error()
	}
}

func postWebhook(ctx context.Context, line *link, turn Turn) (domain.RunID, error) {
	body := fmt.Sprintf(`{"task": %q, "thread": %q}`, turn.name(), turn.Conversation)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://holdfast/webhooks/"+webhookName, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set(keyHeader, turn.name())
	response, err := line.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	switch {
	case response.StatusCode >= http.StatusInternalServerError:
		return "", domain.Errorf(domain.Unavailable, "the webhook was answered with %s", response.Status)
	case response.StatusCode != http.StatusAccepted:
		return "", domain.Errorf(domain.Invalid, "the webhook was refused with %s", response.Status)
	}
	var accepted struct {
		RunID domain.RunID `json:"run_id"`
	}
	err = json.NewDecoder(response.Body).Decode(&accepted)
	return accepted.RunID, err
}

// scheduleJob adds a one-shot job, and waits for its timer to start a run.
func scheduleJob(ctx context.Context, api *client.Client, turn Turn, told *Told) (domain.RunID, error) {
	job, err := persist(ctx, func() (client.Job, error) {
		return api.CreateJob(ctx, client.JobFields{
			Name: new(turn.name()), Instructions: new(turn.name()), Schedule: new("in 1s"), Deliver: new(target), ApprovalTarget: new(target),
		}, turn.name())
	})
	if err != nil {
		return "", err
	}
	told.Acknowledged = true
	for sleep.For(ctx, time.Second) == nil {
		history, err := persist(ctx, func() (client.List[client.Firing], error) { return api.JobHistory(ctx, job.ID, client.Paging{}) })
		if err != nil {
			return "", err
		}
		for _, firing := range history.Items {
			if firing.RunID != "" {
				return firing.RunID, nil
			}
		}
	}
	return "", fmt.Errorf("the job %s never fired", job.ID)
}

func follow(ctx context.Context, api *client.Client, run domain.RunID) (seen Stream, err error) {
	var writing string
	err = api.Follow(ctx, run, func(event client.Event) error {
		if event.Restart {
			writing = ""
		}
		writing += event.Text
		if step := event.Step; step != nil {
			seen.Steps, seen.Ended = append(seen.Steps, step.Seq), step.Closes()
			if step.Type == domain.StepModelReply {
				seen.Text, writing = writing, ""
			}
		}
		return nil
	})
	return seen, err
}
