package openclaw

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/db"
	"holdfast/internal/domain"
)

const (
	defaultSessionRows = 200
	// maxSessionsSearched bounds a search to the most recently used matches.
	maxSessionsSearched = 10_000
	maxPreviewKeys      = 64
	// maxActiveMinutes is a century, and keeps a Duration from overflowing.
	maxActiveMinutes = 100 * 365 * 24 * 60
)

func sessionMethods() []method {
	return slices.Concat(sessionChangeMethods(), sessionWatchMethods(), []method{
		handle("sessions.list", scopeRead, sessionsList),
		handle("sessions.describe", scopeRead, sessionsDescribe),
		handle("sessions.resolve", scopeRead, sessionsResolve),
		handle("sessions.preview", scopeRead, sessionsPreview),
		handle("sessions.get", scopeRead, sessionsGet),
	})
}

func (c *call) sessionDefaults() object {
	provider, model := c.currentModel()
	if model == "" {
		return object{}
	}
	return object{"modelProvider": provider, "model": model, "thinkingLevels": thinkingChoices}
}

// thinkingChoices fills the new TUI's /think menu.
var thinkingChoices = func() (choices []object) {
	for _, level := range domain.ThinkingLevels {
		choices = append(choices, object{"id": level, "label": level})
	}
	return choices
}()

// session is a conversation with its settings.
type session struct {
	domain.Conversation
	domain.Settings
}

// sessions returns a page of the caller's, the most recently used first, and how many there are in all.
func (c *call) sessions(ctx context.Context, skip, limit int) ([]session, int, error) {
	conversations, total, err := c.Store.Conversations(ctx, c.who, skip, limit)
	if err != nil {
		return nil, 0, err
	}
	all, err := c.withSettings(ctx, conversations)
	return all, total, err
}

func (c *call) withSettings(ctx context.Context, conversations []domain.Conversation) ([]session, error) {
	names := make([]string, len(conversations))
	for i, conversation := range conversations {
		names[i] = conversation.Name
	}
	settings, err := c.Store.SettingsOf(ctx, c.who.ID, names)
	all := make([]session, len(conversations))
	for i, conversation := range conversations {
		all[i] = session{Conversation: conversation, Settings: settings[conversation.Name]}
	}
	return all, err
}

func (s session) row(defaults object) object {
	row := maps.Clone(defaults)
	maps.Copy(row, s.Display)
	row["key"], row["kind"], row["agentId"] = sessionKey(s.Name), "direct", agentOf(s.Name)
	row["sessionId"], row["updatedAt"] = s.ID, s.UpdatedAt.UnixMilli()
	if s.Label != "" {
		row["label"], row["displayName"] = s.Label, s.Label
	}
	if s.Thinking != "" {
		row["thinkingLevel"] = s.Thinking
	}
	if s.Model != "" {
		row["modelProvider"], row["model"] = splitModel(s.Model)
		row["providerOverride"], row["modelOverride"] = splitModel(s.Model)
	}
	return row
}

// sessionDetail adds how the conversation's runs stand, from which a TUI that was away learns how its run ended.
func (c *call) sessionDetail(ctx context.Context, conversation domain.Conversation) (object, []domain.Run, error) {
	settings, err := c.Store.Settings(ctx, c.who.ID, conversation.Name)
	if err != nil {
		return nil, nil, err
	}
	open, err := c.Store.OpenTurns(ctx, conversation.ID)
	if err != nil {
		return nil, nil, err
	}
	row := session{Conversation: conversation, Settings: settings}.row(c.sessionDefaults())
	row["hasActiveRun"], row["activeRunIds"], row["status"] = len(open) > 0, runIDs(open), "running"
	if len(open) > 0 {
		return row, open, nil
	}
	row["status"] = "done"
	last, err := c.Store.Runs(ctx, c.who, db.RunFilter{Conversation: conversation.Name}, db.Paging{Limit: 1})
	for _, run := range last.Items {
		switch {
		case run.ConversationID != conversation.ID:
		case run.State == domain.RunFailed:
			row["status"], row["lastRunError"] = "failed", run.Error
		case run.State == domain.RunCancelled:
			row["status"], row["abortedLastRun"] = "killed", true
		}
	}
	return row, nil, err
}

type listParams struct {
	Limit         int    `json:"limit"`
	Offset        int    `json:"offset"`
	ActiveMinutes int    `json:"activeMinutes"`
	Search        string `json:"search"`
	Label         string `json:"label"`
}

func sessionsList(ctx context.Context, c *call, p listParams) (any, error) {
	if err := checkOffset(p.Offset); err != nil {
		return nil, err
	}
	found, total, err := c.search(ctx, p)
	rows, defaults := make([]object, len(found)), c.sessionDefaults()
	for i, session := range found {
		rows[i] = session.row(defaults)
	}
	result := object{
		"ts": time.Now().UnixMilli(), "path": storeName, "count": len(rows), "totalCount": total,
		"defaults": defaults, "sessions": rows, "hasMore": false, "nextOffset": nil,
	}
	if next := p.Offset + len(rows); next < total {
		result["hasMore"], result["nextOffset"] = true, next
	}
	return result, err
}

func (c *call) search(ctx context.Context, p listParams) ([]session, int, error) {
	limit := bounded(p.Limit, defaultSessionRows, db.MaxPageSize)
	if p.Search == "" && p.Label == "" && p.ActiveMinutes <= 0 {
		return c.sessions(ctx, p.Offset, limit)
	}
	search := strings.ToLower(p.Search)
	filter := db.ConversationFilter{Text: cmp.Or(p.Label, storedPart(search)), TitlesOnly: true}
	if p.ActiveMinutes > 0 {
		filter.UsedSince = time.Now().Add(-time.Duration(min(p.ActiveMinutes, maxActiveMinutes)) * time.Minute)
	}
	candidates, err := c.Store.FindConversations(ctx, c.who, filter, "", maxSessionsSearched)
	if err != nil {
		return nil, 0, err
	}
	recent, err := c.withSettings(ctx, candidates.Items)
	found := slices.DeleteFunc(recent, func(s session) bool {
		return p.Label != "" && s.Label != p.Label || !strings.Contains(strings.ToLower(sessionKey(s.Name)+"\n"+s.Label), search)
	})
	return found[min(p.Offset, len(found)):min(p.Offset+limit, len(found))], len(found), err
}

// storedPart returns a part of the search that every match has in its name or label, since a key's prefix is in neither.
func storedPart(search string) string {
	part := search[strings.LastIndexAny(search, ":\n")+1:]
	if strings.Contains(sessionPrefix, part) {
		return ""
	}
	return part
}

type keyParams struct {
	Key string `json:"key"`
}

func (c *call) findSession(ctx context.Context, key string) (domain.Conversation, error) {
	name, err := conversationOf(key)
	if err != nil {
		return domain.Conversation{}, err
	}
	return c.Store.FindConversation(ctx, c.who, name)
}

func sessionsDescribe(ctx context.Context, c *call, p keyParams) (any, error) {
	conversation, err := c.findSession(ctx, p.Key)
	if domain.CodeOf(err) == domain.NotFound {
		return object{"session": nil}, nil
	}
	if err != nil {
		return nil, err
	}
	row, _, err := c.sessionDetail(ctx, conversation)
	return object{"session": row}, err
}

type resolveParams struct {
	Key       string `json:"key"`
	Label     string `json:"label"`
	SessionID string `json:"sessionId"`
}

// A conversation with no label goes by its name.
func sessionsResolve(ctx context.Context, c *call, p resolveParams) (any, error) {
	if p.Key != "" {
		conversation, err := c.findSession(ctx, p.Key)
		return object{"ok": true, "key": sessionKey(conversation.Name)}, err
	}
	if p.SessionID == "" && p.Label == "" {
		return nil, invalid("invalid sessions.resolve params: give key, label or sessionId")
	}
	recent, _, err := c.sessions(ctx, 0, maxSessionsSearched)
	found := slices.DeleteFunc(recent, func(s session) bool {
		return s.ID != p.SessionID && (p.Label == "" || s.Label != p.Label && (s.Label != "" || s.Name != p.Label))
	})
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, invalid("There is no session with the id or label %q.", domain.Clip(p.SessionID+p.Label, 80))
	case len(found) > 1:
		return nil, invalid("%d sessions have that label. Give the key of the one you mean.", len(found))
	}
	return object{"ok": true, "key": sessionKey(found[0].Name)}, nil
}

// sessionsGet is how the new ACP bridge reads a history.
func sessionsGet(ctx context.Context, c *call, p struct {
	Key   string `json:"key"`
	Limit int    `json:"limit"`
},
) (any, error) {
	return chatHistory(ctx, c, historyParams{SessionKey: p.Key, Limit: p.Limit})
}

type previewParams struct {
	Keys     []string `json:"keys"`
	Limit    int      `json:"limit"`
	MaxChars int      `json:"maxChars"`
}

func sessionsPreview(ctx context.Context, c *call, p previewParams) (any, error) {
	const usualItems, mostItems, usualBytes, mostBytes = 12, 50, 240, 2000
	if len(p.Keys) > maxPreviewKeys {
		return nil, invalid("sessions.preview takes at most %d keys.", maxPreviewKeys)
	}
	previews := make([]object, len(p.Keys))
	for i, key := range p.Keys {
		var entries []domain.Entry
		conversation, err := c.findSession(ctx, key)
		if err == nil {
			entries, _, err = c.Store.History(ctx, conversation, 0, bounded(p.Limit, usualItems, mostItems))
		}
		status, items := "ok", []object{}
		switch {
		case domain.CodeOf(err) == domain.NotFound:
			status = "missing"
		case err != nil:
			return nil, err
		case len(entries) == 0:
			status = "empty"
		}
		for _, entry := range entries {
			if text := entry.Message.Text(); text != "" {
				items = append(items, object{"role": entry.Message.Role, "text": domain.Clip(text, bounded(p.MaxChars, usualBytes, mostBytes))})
			}
		}
		previews[i] = object{"key": key, "status": status, "items": items}
	}
	return object{"ts": time.Now().UnixMilli(), "previews": previews}, nil
}
