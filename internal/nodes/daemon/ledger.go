package daemon

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"time"

	"holdfast/internal/domain"
	"holdfast/internal/home"
)

// keepRecords is far longer than a gateway goes on asking about a call.
const keepRecords = 30 * 24 * time.Hour

// ledger has a file for each call that the node has heard of. It is on disk before the call starts.
type ledger struct {
	dir home.Dir
	// id lies among the records, so that it is lost with them.
	id string
}

// interrupted is a call's record until it has a result.
var interrupted = domain.NodeResult{Unknown: true, Text: "The node stopped while the call was under way."}

// spent is a call's record once its result is no longer needed.
var spent = domain.NodeResult{Unknown: true, Text: "The node has had this call before, and no longer has its result."}

func openLedger(node home.Dir) (ledger, error) {
	dir := home.Dir(node.Path("calls"))
	id, err := dir.Secret("id")
	return ledger{dir: dir, id: id}, err
}

func recordName(call string) string { return domain.Hash(call) + ".json" }

// find takes a record that cannot be read for that of a call which may have run.
func (l ledger) find(call string) (result domain.NodeResult, found bool) {
	encoded, err := os.ReadFile(l.dir.State(recordName(call)))
	if errors.Is(err, fs.ErrNotExist) && l.intact() {
		return result, false
	}
	if err != nil || json.Unmarshal(encoded, &result) != nil {
		return domain.NodeResult{Unknown: true, Text: "The node cannot read its record of the call."}, true
	}
	return result, true
}

func (l ledger) intact() bool {
	_, err := os.Stat(l.dir.State("id"))
	return err == nil
}

func (l ledger) record(call string, result domain.NodeResult) error {
	encoded, _ := json.Marshal(result) // Text and booleans always encode.
	return l.dir.WriteState(recordName(call), encoded)
}

// prune removes only the records of calls whose results the gateway has. Any other is cut down to the fact of its call, and
// kept as long again: a clock that was wrong, as on a machine that has just started, makes a new record look old.
func (l ledger) prune() {
	entries, _ := os.ReadDir(l.dir.State()) // What is missed now is pruned the next time.
	bare, _ := json.Marshal(spent)
	for _, entry := range entries {
		if info, err := entry.Info(); err != nil || entry.Name() == "id" || time.Since(info.ModTime()) <= keepRecords {
			continue
		}
		if held, _ := os.ReadFile(l.dir.State(entry.Name())); bytes.Equal(held, bare) {
			_ = os.Remove(l.dir.State(entry.Name()))
		} else {
			_ = l.dir.WriteState(entry.Name(), bare)
		}
	}
}
