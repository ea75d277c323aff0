package openclaw

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/db"
	"holdfast/internal/chatcommands"
	"holdfast/internal/domain"
	"holdfast/internal/intake"
)

func sessionChangeMethods() []method {
	return []method{
		handle("sessions.create", scopeWrite, sessionsCreate).inOrder(),
		handle("sessions.patch", scopeWrite, sessionsPatch).inOrder(),
		handle("sessions.reset", scopeWrite, sessionsReset).inOrder(),
		handle("sessions.delete", scopeWrite, sessionsDelete).inOrder(),
		handle("sessions.compact", scopeWrite, sessionsCompact).inOrder(),
		handle("sessions.send", scopeWrite, sessionsSend).inOrder(),
		handle("sessions.abort", scopeWrite, sessionsAbort).inOrder().pastRateLimit(),
	}
}

// displayChoices are the settings that only clients act on, with the values that each takes.
var displayChoices = map[string][]any{
	"verboseLevel": {"off", "on", "full"}, "reasoningLevel": {"off", "on", "stream"}, "responseUsage": {"off", "on", "tokens", "full"},
	"archived": {true, false}, "pinned": {true, false}, "unread": {true, false},
}

// unhonoured settings promise a behaviour, so storing them would mislead.
var unhonoured = []string{"sendPolicy", "elevatedLevel", "groupActivation", "fastMode", "traceLevel", "permissionMode"}

func (c *call) applyPatch(settings *domain.Settings, patch object) (err error) {
	for _, key := range slices.Sorted(maps.Keys(patch)) {
		value := patch[key]
		text, isText := value.(string)
		choices, isDisplay := displayChoices[key]
		switch {
		case isDisplay && value == nil:
			delete(settings.Display, key)
		case isDisplay && !slices.Contains(choices, value):
			return invalid("invalid %s: choose from %v", key, choices)
		case isDisplay:
			if settings.Display == nil {
				settings.Display = object{}
			}
			settings.Display[key] = value
		case value != nil && (slices.Contains(unhonoured, key) || strings.HasPrefix(key, "exec")):
			return invalid("Nothing was changed: Holdfast has no setting %s. Its rules and grants decide what may run.", domain.Clip(key, 40))
		case key != "label" && key != "model" && key != "thinkingLevel":
		case value != nil && !isText:
			return invalid("invalid params: %s must be a string or null", key)
		case key == "label":
			settings.Label, err = strings.TrimSpace(text), intake.CheckName("label", text)
		case key == "thinkingLevel":
			settings.Thinking, err = domain.ParseThinking(text)
		case text == "" || text == "default":
			settings.Model = ""
		default:
			settings.Model, err = chatcommands.ModelName(c.Config(), text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// patchSession makes all of the changes or none, and creates the session if need be.
func (c *call) patchSession(ctx context.Context, key string, patch object) (object, error) {
	name, err := conversationOf(key)
	if err != nil {
		return nil, err
	}
	var now session
	err = c.Store.Tx(ctx, func(tx *db.Tx) (err error) {
		now.Conversation, err = tx.ChangeSettings(ctx, c.who.ID, name, func(settings *domain.Settings) error {
			err := c.applyPatch(settings, patch)
			now.Settings = *settings
			return err
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	c.conn.server.sessionChanged(c.who, name, "patch")
	row := now.row(c.sessionDefaults())
	return object{
		"ok": true, "path": storeName, "key": sessionKey(name), "sessionId": now.ID, "entry": row,
		"resolved": object{"modelProvider": row["modelProvider"], "model": row["model"]},
	}, nil
}

func (c *call) needKey(key string) error {
	if strings.TrimSpace(key) == "" {
		return invalid("invalid %s params: key is missing", c.request.Method)
	}
	return nil
}

func sessionsPatch(ctx context.Context, c *call, patch object) (any, error) {
	key, _ := patch["key"].(string)
	if err := c.needKey(key); err != nil {
		return nil, err
	}
	return c.patchSession(ctx, key, patch)
}

type createParams struct {
	Key            string `json:"key"`
	AgentID        string `json:"agentId"`
	Message        string `json:"message"`
	IdempotencyKey string `json:"idempotencyKey"`
}

func sessionsCreate(ctx context.Context, c *call, p createParams) (any, error) {
	key, err := c.keyFor(p.AgentID, cmp.Or(p.Key, p.IdempotencyKey, domain.NewID()))
	if err != nil {
		return nil, err
	}
	var patch object
	_ = json.Unmarshal(c.request.Params, &patch) // They have been read once; without any there is nothing to set.
	result, err := c.patchSession(ctx, key, patch)
	if err != nil {
		return nil, err
	}
	if result["runStarted"] = p.Message != ""; p.Message == "" {
		return result, nil
	}
	receipt, err := c.send(ctx, sendParams{SessionKey: key, Message: p.Message, IdempotencyKey: p.IdempotencyKey})
	result["runId"] = runID(receipt.Run)
	return result, err
}

// command sends a slash command, and makes its refusal the call's.
func (c *call) command(ctx context.Context, key string, sub intake.Submission) (domain.Run, error) {
	if err := c.needKey(key); err != nil {
		return domain.Run{}, err
	}
	receipt, err := c.submit(ctx, c.Intake.Submit, key, sub)
	if err == nil && receipt.Run.State == domain.RunFailed {
		err = invalid("%s", receipt.Run.Error)
	}
	return receipt.Run, err
}

func sessionsReset(ctx context.Context, c *call, p keyParams) (any, error) {
	run, err := c.command(ctx, p.Key, intake.Submission{Message: "/reset"})
	if err != nil {
		return nil, err
	}
	settings, err := c.Store.Settings(ctx, c.who.ID, run.Conversation)
	entry := session{Conversation: domain.Conversation{Name: run.Conversation, UpdatedAt: time.Now()}, Settings: settings}.row(c.sessionDefaults())
	// The next message makes the new conversation, and its id.
	delete(entry, "sessionId")
	return object{"ok": true, "key": sessionKey(run.Conversation), "entry": entry}, err
}

// sessionsDelete is a reset that takes the settings too. The journal keeps the history.
func sessionsDelete(ctx context.Context, c *call, p keyParams) (any, error) {
	if err := c.needKey(p.Key); err != nil {
		return nil, err
	}
	found, err := c.findSession(ctx, p.Key)
	if domain.CodeOf(err) == domain.NotFound {
		return object{"ok": true, "key": p.Key, "deleted": false, "archived": []string{}}, nil
	}
	if err != nil {
		return nil, err
	}
	_, err = c.command(ctx, p.Key, intake.Removal(ctx, c.who, found.Name))
	return object{"ok": true, "key": sessionKey(found.Name), "deleted": true, "archived": []string{}}, err
}

// sessionsCompact answers once the summary is stored. The run goes on if the client leaves.
func sessionsCompact(ctx context.Context, c *call, p keyParams) (any, error) {
	run, err := c.command(ctx, p.Key, intake.Submission{Message: "/compact"})
	if err != nil {
		return nil, err
	}
	c.letOthersOn()
	if run, err = c.awaitEnd(c.conn.ctx, run.ID); err != nil {
		return nil, err
	}
	if run.State != domain.RunCompleted {
		return nil, invalid("%s", cmp.Or(run.Error, stoppedMessage))
	}
	compacted, err := c.Store.Compacted(c.conn.ctx, run.ID)
	result := object{"ok": true, "key": sessionKey(run.Conversation), "compacted": compacted, "kept": 0}
	if !compacted {
		result["reason"] = run.Reply
	}
	return result, err
}

func sessionsSend(ctx context.Context, c *call, p keyParams) (any, error) {
	params, err := decodeParams[sendParams](c.request)
	if err := cmp.Or(err, c.needKey(p.Key)); err != nil {
		return nil, err
	}
	params.SessionKey = p.Key
	return chatSend(ctx, c, params)
}

type sessionAbortParams struct {
	Key   string `json:"key"`
	RunID string `json:"runId"`
}

func sessionsAbort(ctx context.Context, c *call, p sessionAbortParams) (any, error) {
	if err := c.needKey(cmp.Or(p.Key, p.RunID)); err != nil {
		return nil, err
	}
	stopped, err := c.stop(ctx, abortParams{SessionKey: p.Key, RunID: p.RunID})
	if len(stopped) == 0 {
		return object{"ok": true, "abortedRunId": nil, "status": "no-active-run"}, err
	}
	// They come newest first, and the oldest was the one in progress.
	return object{"ok": true, "abortedRunId": runID(stopped[len(stopped)-1]), "status": "aborted"}, err
}
