package importer

import (
	"context"
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"holdfast/db/dbtest"
	"holdfast/internal/bus"
	"holdfast/internal/config"
	"holdfast/internal/home"
	"holdfast/internal/intake"
	"holdfast/internal/jobs"
	"holdfast/internal/postgres/pgtest"
	"holdfast/internal/prereq"
	"holdfast/internal/skills"
)

func TestMain(m *testing.M) {
	prereq.SeedProperties()
	os.Exit(pgtest.Main(m))
}

func folderWith(t *testing.T, files map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, content := range files {
		write(t, filepath.Join(folder, name), content)
	}
	return folder
}

func write(t *testing.T, path, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

// contents maps every path below a folder to its bytes.
func contents(t *testing.T, folder string) map[string]string {
	t.Helper()
	found := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(filepath.Join(folder, path))
			found[path] = string(data)
		}
		return err
	}))
	return found
}

// newTarget is a new home whose sandbox has no programs.
func newTarget(t *testing.T) Target {
	t.Helper()
	dir := home.Dir(t.TempDir())
	require.NoError(t, dir.Init())
	return Target{
		Options: config.Options{Home: dir, Environ: []string{"HOME=" + t.TempDir(), "HOLDFAST_CREDENTIALS__VAULT__KEY_FILE=" + dir.State("vault.key")}},
		Survey: func(_ context.Context, _ skills.Place, programs []string) (skills.Survey, error) {
			found := skills.Survey{Programs: map[string]bool{}}
			for _, program := range programs {
				found.Programs[program] = false
			}
			return found, nil
		},
	}
}

func newService(t *testing.T) *Service {
	t.Helper()
	target, store := newTarget(t), dbtest.Open(t)
	return &Service{Target: target, Store: store, Jobs: jobs.New(jobs.Options{
		Store: store, Intake: intake.New(store, bus.New()), Home: target.Home,
		Config: func() *config.Config { return settingsOf(t, target) },
	})}
}

func settingsOf(t *testing.T, target Target) *config.Config {
	t.Helper()
	settings, err := config.Load(target.Options)
	require.NoError(t, err)
	return settings
}

func imported(t *testing.T, target Target, source, from string) string {
	t.Helper()
	report, err := Run(t.Context(), target, ImportRequest{Source: source, From: from})
	require.NoError(t, err)
	return linesOf(report)
}

func linesOf(report ImportReport) string {
	var lines strings.Builder
	for _, item := range report.Items {
		fmt.Fprintf(&lines, "%s %s %s: %s\n", item.Outcome, item.Kind, item.Name, item.Detail)
	}
	return lines.String()
}

func valueOf(t *testing.T, s config.Secret) string {
	t.Helper()
	require.NotEmpty(t, s.InVault())
	require.False(t, strings.HasPrefix(s.InVault(), "global/"), "every skill can read that scope")
	value, err := s.Resolve()
	require.NoError(t, err)
	return value
}

// The homes below have the shapes that the two releases write.
func commonFiles(agents string) map[string]string {
	return map[string]string{
		".env": "# keys\r\nexport MOCK_KEY=made-up-mock-key\r\nOPENROUTER_API_KEY=\"made-up-openrouter-key\"\r\n",
		"openclaw.json": "\uFEFF" + `// JSON5
{
  gateway: {auth: {mode: 'none'}, bind: 'lan'},
  models: {$include: './parts/models.json5'},
  agents: {defaults: {model: {primary: 'mock/mock'}, userTimezone: 'Europe/Berlin', heartbeat: {every: '2h'}}, ` + agents + `},
  hooks: {enabled: true, token: 'made-up-hooks-token-0123456789', internal: {entries: {'command-logger': {enabled: true}}},
    mappings: [{match: {path: 'shop'}, action: 'agent', messageTemplate: 'Summarise order {{id}}.'},]},
  channels: {telegram: {botToken: '123456:made-up-telegram-token', dmPolicy: 'pairing', allowFrom: [2002]}},
  skills: {entries: {trains: {apiKey: 'made-up-rail-key'}}}, /* the end */
}`,
		"parts/models.json5":               `{providers: {mock: {baseUrl: "http://127.0.0.1:18900/v1", apiKey: "${MOCK_KEY}", api: "openai-completions"}}}`,
		"workspace/SOUL.md":                "Be brief.\n",
		"workspace/MEMORY.md":              "- The plumber is Acme, 555-0142.\n",
		"workspace/memory/2026-12-01.md":   "Booked the train to Lyon.\n",
		"workspace/skills/trains/SKILL.md": "---\nname: trains\ndescription: Trains.\nmetadata: {openclaw: {primaryEnv: RAIL_KEY, requires: {env: [RAIL_KEY]}}}\n---\nAsk.\n",
		"skills/lights/SKILL.md":           "---\nname: lights\ndescription: Lights.\nmetadata: {openclaw: {requires: {bins: [made-up-hue]}}}\n---\nRun it.\n",
		"workspace-scout/SOUL.md":          "Be curious.\n",
	}
}

const profiles = `{"version":1,"profiles":{"anthropic:default":{"type":"api_key","provider":"anthropic","key":"sk-ant-made-up-key"}}}`

var (
	sampleJobs = []string{
		`{"id":"a","name":"morning","enabled":true,"schedule":{"kind":"cron","expr":"0 7 * * 1-5","tz":"Europe/Berlin"},"payload":{"kind":"agentTurn","message":"Brief me.","model":"mock/mock"},"delivery":{"mode":"announce","channel":"telegram","to":"2002"}}`,
		`{"id":"b","name":"stretch","enabled":false,"schedule":{"kind":"every","everyMs":5400000,"anchorMs":1700000000000},"payload":{"kind":"systemEvent","text":"Time to stretch."}}`,
		`{"id":"c","name":"passport","enabled":true,"schedule":{"kind":"at","at":"2035-03-01T09:00:00.000Z"},"payload":{"kind":"agentTurn","message":"Renew the passport."},"delivery":{"mode":"none"}}`,
	}
	sampleEvents = []string{
		`{"type":"session","version":3,"id":"s1"}`,
		`{"type":"message","id":"1","parentId":null,"message":{"role":"user","content":[{"type":"text","text":"Conversation info (untrusted metadata):\n` + "```json\\n{}\\n```" + `\n\n[Fri 2026-12-25 18:27 GMT+1] My cat is called Miso."}]}}`,
		`{"type":"message","id":"x","parentId":"1","message":{"role":"assistant","content":"A reply that was retried."}}`,
		`{"type":"message","id":"2","parentId":"1","message":{"role":"assistant","content":[{"type":"thinking","thinking":"Hm."},{"type":"text","text":"Noted by the mock model."}]}}`,
		`{"type":"message","id":"3","parentId":"2","message":{"role":"user","content":"Read my notes."}}`,
		`{"type":"message","id":"4","parentId":"3","message":{"role":"assistant","content":[{"type":"toolCall","id":"c","name":"read","arguments":{}}]}}`,
		`{"type":"message","id":"5","parentId":"4","message":{"role":"toolResult","toolCallId":"c","content":[{"type":"text","text":"Acme"}]}}`,
		`{"type":"message","id":"6","parentId":"5","message":{"role":"assistant","content":[{"type":"text","text":"Noted by the mock model."}]}}`,
	}
)

func olderHome(t *testing.T) string {
	t.Helper()
	files := commonFiles(`list: [{id: 'main'}, {id: 'scout', name: 'Scout', workspace: '/home/gone/.openclaw/workspace-scout'}]`)
	files["workspace/HEARTBEAT.md"] = "- Check the mail.\n"
	files["cron/jobs.json"] = `{"version":1,"jobs":[` + strings.Join(sampleJobs, ",") + `]}`
	files["agents/main/agent/auth-profiles.json"] = profiles
	files["agents/main/sessions/sessions.json"] = `{"agent:main:main":{"sessionId":"s1"},"agent:main:cron:a":{"sessionId":"s2"}}`
	files["agents/main/sessions/s1.jsonl"] = strings.Join(sampleEvents, "\n") + "\n" + `{"type":"mess`
	files["credentials/telegram-allowFrom.json"] = `{"version":1,"allowFrom":["1001"]}`
	return folderWith(t, files)
}

// newerHome leaves its databases open, so that the rows are only in their logs, as under a running OpenClaw.
func newerHome(t *testing.T) string {
	t.Helper()
	root := folderWith(t, commonFiles(`entries: {main: {}, scout: {name: 'Scout'}}`))
	open := func(name, schema string) func(string, ...any) {
		write(t, filepath.Join(root, name), "")
		db, err := sql.Open("sqlite", filepath.Join(root, name))
		require.NoError(t, err)
		db.SetMaxOpenConns(1)
		t.Cleanup(func() { require.NoError(t, db.Close()) })
		exec := func(query string, args ...any) {
			_, err := db.ExecContext(t.Context(), query, args...)
			require.NoError(t, err)
		}
		exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;" + schema)
		return exec
	}
	state := open("state/openclaw.sqlite", `
		CREATE TABLE cron_jobs (store_key DEFAULT '', job_id, declaration_key, job_json);
		CREATE TABLE cron_job_scratch (store_key DEFAULT '', job_id, content);
		CREATE TABLE config_machine_state (state_key, value_json);
		CREATE TABLE channel_pairing_allow_entries (channel_key, account_id, entry);
		INSERT INTO channel_pairing_allow_entries VALUES ('telegram', 'default', '1001'), ('telegram', 'other', '666');
		INSERT INTO cron_jobs VALUES ('', 'h', 'heartbeat:main', '{}');
		INSERT INTO cron_job_scratch VALUES ('', 'h', '- Check the mail.')`)
	state("INSERT INTO config_machine_state VALUES ('authProfiles.store', ?)", profiles)
	for _, each := range sampleJobs {
		state("INSERT INTO cron_jobs (job_json) VALUES (?)", each)
	}
	agent := open("agents/main/agent/openclaw-agent.sqlite", `
		CREATE TABLE session_nodes (session_key, current_session_id, entry_json);
		CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd);
		INSERT INTO session_nodes VALUES ('agent:main:main', 's1', '{"label":"Daily"}')`)
	packer, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	require.NoError(t, err)
	for i, event := range sampleEvents {
		if i%2 == 0 {
			agent("INSERT INTO transcript_events VALUES ('s1', ?, ?, NULL)", i, event)
		} else {
			agent("INSERT INTO transcript_events VALUES ('s1', ?, NULL, ?)", i, packer.EncodeAll([]byte(event), nil))
		}
	}
	return root
}
