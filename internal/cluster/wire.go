package cluster

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"holdfast/db"
	"holdfast/internal/domain"
)

const (
	// Gateways hear everything. Workers hear only what stops their work or changes who may sign in.
	toGateways = "holdfast_gateways"
	toWorkers  = "holdfast_workers"

	// maxPiece leaves room for a header in PostgreSQL's payload of under 8,000 bytes.
	maxPiece = 7900
)

// message crosses between releases during an upgrade, so it only gains fields.
type message struct {
	Events []domain.Event `json:"events,omitempty"`
	Users  []string       `json:"users,omitempty"`
	SignIn bool           `json:"sign_in,omitempty"`
	Texts  []text         `json:"texts,omitempty"`
	// Hello asks for the whole of each text that is streaming.
	Hello bool `json:"hello,omitempty"`
}

// text is what an attempt has streamed from Offset on.
type text struct {
	Run      domain.Run `json:"run"`
	Step     int        `json:"step"`
	Attempt  int        `json:"attempt"`
	Offset   int        `json:"offset"`
	New      string     `json:"new"`
	Thinking string     `json:"thinking,omitempty"`
}

// encode cuts a message into payloads of the form "sender index count piece".
// The index also keeps PostgreSQL from folding equal pieces into one.
func encode(channel, sender string, m message) (db.Notification, error) {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(m); err != nil {
		return db.Notification{}, fmt.Errorf("encode a message for the other processes: %w", err)
	}
	var pieces []string
	for rest := strings.ToValidUTF8(encoded.String(), "\uFFFD"); rest != ""; {
		cut := min(len(rest), maxPiece)
		for cut < len(rest) && !utf8.RuneStart(rest[cut]) {
			cut--
		}
		pieces, rest = append(pieces, rest[:cut]), rest[cut:]
	}
	for i, piece := range pieces {
		pieces[i] = fmt.Sprintf("%s %d %d %s", sender, i+1, len(pieces), piece)
	}
	return db.Notification{Channel: channel, Payloads: pieces}, nil
}

// assembler puts messages together again. A transaction's payloads arrive side by side, so it holds one at a time.
type assembler struct {
	self   string
	pieces []byte
}

// add returns a message with its last piece. It skips this process's own.
func (a *assembler) add(payload string) (m message, whole bool, err error) {
	fields := strings.SplitN(payload, " ", 4)
	if len(fields) < 4 || fields[0] == a.self {
		return m, false, nil
	}
	if a.pieces = append(a.pieces, fields[3]...); fields[1] != fields[2] {
		return m, false, nil
	}
	err, a.pieces = json.Unmarshal(a.pieces, &m), nil
	if err != nil {
		return m, false, fmt.Errorf("decode another process's message: %w", err)
	}
	return m, true, nil
}
