package importer

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"holdfast/internal/domain"
)

// clawSession is one transcript. Only the current one of a key takes that key's name.
type clawSession struct {
	id, key, label string
	current        bool
	events         func() ([]node, error)
}

// automatic matches the keys of sessions in which nobody was talking.
var automatic = regexp.MustCompile(`^(cron|subagent|hook|acp|dreaming)[:-]|(^|:)heartbeat$`)

func (o *openClaw) readSessions() error {
	left := 0
	for _, agent := range o.agents {
		stored, err := agent.storedSessions()
		if err != nil {
			return err
		}
		filed, err := agent.filedSessions()
		if err != nil {
			return err
		}
		seen := map[string]bool{}
		for _, session := range append(stored, filed...) {
			_, name := domain.AgentNamedBy(session.key)
			if seen[session.id] {
				continue
			}
			if seen[session.id] = true; automatic.MatchString(name) {
				left++
				continue
			}
			if !session.current || o.displaced(agent.id) {
				name = cmp.Or(name, "openclaw") + ":earlier:" + domain.FirstRunes(session.id, 8)
			}
			o.conversations = append(o.conversations, conversation{
				name: domain.AgentConversation(o.agentName(agent.id), name), label: session.label, load: session.transcript,
			})
		}
	}
	if left > 0 {
		o.skip(kindConversation, domain.Count(left, "session"), "those of jobs, hooks and subagents are left out")
	}
	return nil
}

func (a clawAgent) storedSessions() (sessions []clawSession, err error) {
	current, err := a.store.rows("session_nodes", "current_session_id, session_key, entry_json", "ORDER BY session_key")
	if err != nil {
		return nil, err
	}
	earlier, err := a.store.rows("session_windows", "session_id, session_key, '{}'", "ORDER BY session_id")
	for i, row := range slices.Concat(current, earlier) {
		sessions = append(sessions, clawSession{
			id: row[0], key: row[1], label: parseJSON(row[2]).at("label").text(), current: i < len(current),
			events: func() ([]node, error) { return a.storedEvents(row[0]) },
		})
	}
	return sessions, err
}

func (a clawAgent) storedEvents(session string) (events []node, err error) {
	columns := "event_json, event_zstd"
	if found, err := a.store.query("SELECT 1 FROM pragma_table_info('transcript_events') WHERE name = 'event_zstd'"); err == nil && len(found) == 0 {
		columns = "event_json, ''"
	}
	rows, err := a.store.rows("transcript_events", columns, "WHERE session_id = ? ORDER BY seq", session)
	if err != nil {
		return nil, err
	}
	const maxEventBytes = 16 << 20
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxEventBytes))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	size := 0
	for _, row := range rows {
		text := []byte(row[0])
		if row[1] != "" {
			if text, err = decoder.DecodeAll([]byte(row[1]), nil); err != nil {
				return nil, fmt.Errorf("an event is damaged: %w", err)
			}
		}
		if size += len(text); size > maxDataBytes {
			return nil, errTooLarge
		}
		events = append(events, parseJSON(string(text)))
	}
	return events, nil
}

// filedSessions includes those that a reset retired, and none that the owner deleted.
func (a clawAgent) filedSessions() (sessions []clawSession, err error) {
	folder := filepath.Join(a.folder, "sessions")
	index, err := readData(filepath.Join(folder, "sessions.json"))
	if err != nil {
		return nil, err
	}
	in := func(name string) func() ([]node, error) {
		return func() ([]node, error) { return readLines(filepath.Join(folder, filepath.Base(name))) }
	}
	listed := map[string]bool{}
	for _, key := range index.keys() {
		entry := index.at(key)
		id := entry.at("sessionId").text()
		name := filepath.Base(cmp.Or(entry.at("sessionFile").text(), id+".jsonl"))
		listed[name] = true
		sessions = append(sessions, clawSession{id: id, key: key, label: entry.at("label").text(), current: true, events: in(name)})
	}
	for _, name := range namesIn(folder) {
		id, suffix, isTranscript := strings.Cut(name, ".jsonl")
		if isTranscript && !listed[name] && !strings.Contains(id, ".") && (suffix == "" || strings.HasPrefix(suffix, ".reset.") && !strings.HasSuffix(suffix, ".zst")) {
			sessions = append(sessions, clawSession{id: id, events: in(name)})
		}
	}
	return sessions, nil
}

// envelope matches what the older release puts around a user's words.
var envelope = regexp.MustCompile("^(?:[^\n]*\\(untrusted metadata\\):\n```json\n(?s:.*?)\n```\\s*)*(?:\\[[A-Z][a-z]{2} \\d{4}-\\d\\d-\\d\\d \\d\\d:\\d\\d[^\\]\n]*\\] )?")

func (s clawSession) transcript() (transcript, error) {
	events, err := s.events()
	var t transcript
	for i, event := range activeBranch(events) {
		key := s.id + "/" + cmp.Or(event.at("id").text(), fmt.Sprint(i))
		t.date(event.at("timestamp"))
		text, tools := contentOf(event.at("message", "content"))
		switch event.at("message", "role").text() {
		case "user":
			t.ask(key, envelope.ReplaceAllString(text, ""))
		case "assistant":
			t.answer(key, text, tools...)
		case "toolResult":
			t.results++
		}
	}
	if len(t.turns) > 0 && strings.HasPrefix(t.turns[0].Message, "[cron:") {
		return transcript{}, err
	}
	return t.finish(), err
}

// activeBranch walks from the last event back to the root, which leaves out what was retried or edited away.
// An event whose parent is not recorded follows the one before it.
func activeBranch(events []node) (branch []node) {
	parents, places := make([]int, len(events)), map[string]int{}
	for i, event := range events {
		parents[i] = i - 1
		parent := event.at("parentId")
		if event.at("type").text() == "leaf" {
			parent = event.at("targetId")
		}
		if place, found := places[parent.text()]; found {
			parents[i] = place
		}
		if id := event.at("id").text(); id != "" {
			places[id] = i
		}
	}
	for i := len(events) - 1; i >= 0; i = parents[i] {
		branch = append(branch, events[i])
	}
	slices.Reverse(branch)
	return branch
}
