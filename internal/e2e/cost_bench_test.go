package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/scripted"
)

// One iteration is this many conversations at once, each with this many turns.
const costClients, costTurns = 10, 10

// BenchmarkCostOfATurn counts what a turn uses up, in units that a busy machine changes little. The cluster
// shows Holdfast's own share. The single process keeps Temporal's tables in the same PostgreSQL, and so shows Temporal's.
func BenchmarkCostOfATurn(b *testing.B) {
	if runtime.GOOS != "linux" {
		b.Skip("it reads /proc")
	}
	reply := scripted.Reply{Text: strings.Repeat("word ", 200), Delay: 5 * time.Millisecond}
	options := gatewaytest.Options{
		Files: map[string]string{"rules.yaml": "rules: []\n", "workspace/note.txt": strings.Repeat("line of text\n", 150)},
		Model: byMessage(map[string]script{"chat": scripted.Steps(reply), "tool": scripted.Steps(scripted.Call("read_file", args{"path": "note.txt"}), reply)}),
	}
	b.Run("cluster", func(b *testing.B) {
		c := gatewaytest.NewCluster(b, options, 1, 1)
		measureTurns(b, c.Gateways[0], c.Database, map[string]int{"gateway": c.Gateways[0].PID(), "worker": c.Workers[0].PID()})
	})
	b.Run("single", func(b *testing.B) {
		database := gatewaytest.NewDatabase(b)
		options.Env = []string{"HOLDFAST_DATABASE__URL=" + database.URL}
		g := gatewaytest.New(b, options)
		measureTurns(b, g, database, map[string]int{"process": g.PID()})
	})
}

func measureTurns(b *testing.B, g *gatewaytest.Gateway, database *gatewaytest.Database, pids map[string]int) {
	pids["postgres"] = int(database.Number(`SELECT split_part(pg_read_file('postmaster.pid'), E'\n', 1)`))
	for _, kind := range []string{"chat", "tool"} {
		g.Ask("warm", kind)
		b.Run(kind, func(b *testing.B) {
			stored, spent := storedIn(database), cpuMillis(b, pids)
			var last domain.RunID
			for b.Loop() {
				last = takeTurns(b, g.Client, kind)
			}
			g.History("turn-"+string(last), "WORKFLOW_EXECUTION_COMPLETED")
			turns := float64(b.N * costClients * costTurns)
			for name, now := range cpuMillis(b, pids) {
				b.ReportMetric((now-spent[name])/turns, name+"-cpu-ms/turn")
			}
			for name, now := range storedIn(database) {
				b.ReportMetric((now-stored[name])/turns, name+"/turn")
			}
			var described struct {
				WorkflowExecutionInfo struct{ StateTransitionCount, HistoryLength, HistorySizeBytes json.Number }
			}
			_, answer := g.Temporal("/workflows/turn-" + string(last))
			require.NoError(b, json.Unmarshal([]byte(answer), &described))
			info := described.WorkflowExecutionInfo
			for name, number := range map[string]json.Number{"transitions": info.StateTransitionCount, "events": info.HistoryLength, "history-B": info.HistorySizeBytes} {
				value, err := number.Float64()
				require.NoError(b, err, answer)
				b.ReportMetric(value, name+"/turn")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

// takeTurns follows each reply as a client would, and returns one of the runs.
func takeTurns(b *testing.B, gateway *client.Client, message string) domain.RunID {
	runs, errs := make([]client.Run, costClients), make([]error, costClients)
	var clients sync.WaitGroup
	for i := range costClients {
		clients.Go(func() {
			conversation := domain.NewID()
			for turn := 0; turn < costTurns && errs[i] == nil; turn++ {
				if runs[i], errs[i] = gateway.CreateRun(b.Context(), client.NewRun{Conversation: conversation, Message: message}, ""); errs[i] != nil {
					return
				}
				errs[i] = gateway.Follow(b.Context(), runs[i].ID, func(event client.Event) error {
					if event.Step != nil && event.Step.Type == domain.StepFailed {
						return fmt.Errorf("the turn failed: %s", event.Step.Data)
					}
					return nil
				})
			}
		})
	}
	clients.Wait()
	require.NoError(b, errors.Join(errs...))
	return runs[0].ID
}

func storedIn(database *gatewaytest.Database) map[string]float64 {
	const rows = `(xpath('//n/text()', query_to_xml('SELECT count(*) AS n FROM ' || relid::regclass, false, true, '')))[1]::text::bigint`
	sum := func(what, where string) float64 {
		return database.Number("SELECT coalesce(sum(" + what + "), 0) FROM pg_stat_user_tables WHERE schemaname " + where)
	}
	return map[string]float64{
		"rows": sum(rows, "= 'public'"), "disk-B": sum("pg_total_relation_size(relid)", "= 'public'"),
		"temporal-rows": sum(rows, "<> 'public'"), "temporal-disk-B": sum("pg_total_relation_size(relid)", "<> 'public'"),
		"wal-B":   database.Number("SELECT pg_current_wal_lsn() - '0/0'"),
		"commits": database.Number("SELECT pg_current_xact_id()::text"),
	}
}

// cpuMillis adds up each process with its children, living or ended.
func cpuMillis(b *testing.B, pids map[string]int) map[string]float64 {
	const millisPerTick = 10
	spent := map[string]float64{}
	files, err := filepath.Glob("/proc/[0-9]*/stat")
	require.NoError(b, err)
	for _, file := range files {
		stat, _ := os.ReadFile(file) // Some have ended since.
		fields := strings.Fields(string(stat[strings.LastIndex(string(stat), ")")+1:]))
		for name, pid := range pids {
			if id := strconv.Itoa(pid); len(fields) < 15 || fields[1] != id && filepath.Base(filepath.Dir(file)) != id {
				continue
			}
			for _, field := range fields[11:15] {
				ticks, err := strconv.ParseFloat(field, 64)
				require.NoError(b, err)
				spent[name] += ticks * millisPerTick
			}
		}
	}
	return spent
}
