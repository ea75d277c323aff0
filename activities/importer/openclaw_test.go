package importer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/db"
	"holdfast/internal/agents"
	"holdfast/internal/domain"
	"holdfast/internal/prereq"
)

func TestMovingInFromOpenClaw(t *testing.T) {
	t.Parallel()
	homes := map[string]string{"older": olderHome(t), "newer": newerHome(t)}
	// Homes that the real releases wrote join in where they are at hand.
	written, _ := filepath.Glob(filepath.Join(prereq.ModuleRoot(), "..", "shared", "samples", "openclaw-homes", "*", "openclaw.json"))
	for _, path := range written {
		homes[filepath.Base(filepath.Dir(path))] = filepath.Dir(path)
	}
	for name, from := range homes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			moveIn(t, from)
		})
	}
}

func moveIn(t *testing.T, from string) {
	s, ctx, source := newService(t), t.Context(), contents(t, from)
	empty := contents(t, string(s.Home))
	rehearsal, err := s.Import(ctx, ImportRequest{Source: "openclaw", From: from, DryRun: true})
	require.NoError(t, err)
	require.Equal(t, empty, contents(t, string(s.Home)))

	s.Store.OnStep(func(context.Context, *db.RunTx, domain.Step) error { return errors.New("history must set nothing off") })
	report, err := s.Import(ctx, ImportRequest{Source: "openclaw", From: from})
	require.NoError(t, err)
	lines := linesOf(report)
	t.Log(lines)
	require.Equal(t, linesOf(rehearsal), lines)
	for _, line := range []string{
		"imported skill trains: works", "imported skill lights: needs the program made-up-hue", "not carried hook command-logger", "not carried setting gateway.auth",
		"not carried data 1 tool result", "not carried data the jobs' run histories",
	} {
		require.Contains(t, lines, line)
	}

	files := contents(t, string(s.Home))
	require.Equal(t, source["workspace/SOUL.md"], files["SOUL.md"])
	require.Contains(t, files["MEMORY.md"], "Acme")
	require.Contains(t, files["memory/daily/2026-12-01.md"], "Lyon")
	files["the report"] = lines
	for name, content := range files {
		require.NotRegexp(t, `made-up-(\w+-)?(key|token)`, content, name)
	}
	scout, err := agents.Load(s.Home, "scout")
	require.NoError(t, err)
	require.Equal(t, source["workspace-scout/SOUL.md"], files["agents/scout/SOUL.md"])
	require.Equal(t, "Scout", scout.Name)

	settings := settingsOf(t, s.Target)
	require.Equal(t, "mock:mock", settings.Agent.Model)
	require.Equal(t, "made-up-mock-key", valueOf(t, settings.Providers["mock"].APIKey))
	require.Equal(t, "made-up-openrouter-key", valueOf(t, settings.Providers["openrouter"].APIKey))
	require.Equal(t, "sk-ant-made-up-key", valueOf(t, settings.Providers["anthropic"].APIKey))
	require.Equal(t, "made-up-rail-key", valueOf(t, settings.Skills.Entry("trains").APIKey))
	require.Equal(t, "made-up-hooks-token-0123456789", valueOf(t, settings.Webhooks.Token))
	require.Equal(t, "shop", settings.Webhooks.Sources[0].Name)
	require.Equal(t, "123456:made-up-telegram-token", valueOf(t, settings.Channels.Telegram.BotToken))
	require.Equal(t, []string{"1001", "2002"}, settings.Channels.Telegram.AllowedUsers)
	require.Equal(t, settingsOf(t, newTarget(t)).Gateway.Bind, settings.Gateway.Bind)
	require.False(t, settings.Channels.Telegram.Enabled)
	require.False(t, settings.Heartbeat.Enabled && strings.Contains(files["HEARTBEAT.md"], "Check the mail"))

	history := func() (said []string) {
		conversation, err := s.Store.FindConversation(ctx, domain.Owner, "main")
		require.NoError(t, err)
		labels, err := s.Store.Labels(ctx, conversation.ID)
		require.NoError(t, err)
		require.Len(t, labels, 2)
		entries, _, err := s.Store.History(ctx, conversation, 0, 100)
		require.NoError(t, err)
		for _, entry := range entries {
			said = append(said, entry.Message.Text())
		}
		return said
	}
	want := []string{"My cat is called Miso.", "Noted by the mock model.", "Read my notes.", "[Before the import, this turn used: read]\n\nNoted by the mock model."}
	require.Equal(t, want, history())

	states := func() (all []domain.JobState) {
		for _, name := range []string{"morning", "stretch", "passport"} {
			found, err := s.Jobs.Find(ctx, domain.Owner, name)
			require.NoError(t, err)
			all = append(all, found.State())
		}
		return all
	}
	require.Equal(t, []domain.JobState{domain.JobPaused, domain.JobPaused, domain.JobPaused}, states())
	paused := func() []string {
		names, err := Paused(s.Home)
		require.NoError(t, err)
		return names
	}
	require.Subset(t, paused(), []string{"channels.telegram", "2 jobs"})
	_, err = s.Resume(ctx)
	require.NoError(t, err)
	require.Equal(t, []domain.JobState{domain.JobActive, domain.JobPaused, domain.JobActive}, states())
	settings = settingsOf(t, s.Target)
	require.True(t, settings.Channels.Telegram.Enabled && settings.Heartbeat.Enabled)

	// What the owner does afterwards outlasts a repeat.
	write(t, s.Home.Path("SOUL.md"), "Mine now.")
	_, err = s.Jobs.Pause(ctx, domain.Owner, "morning")
	require.NoError(t, err)
	before := contents(t, string(s.Home))
	report, err = s.Import(ctx, ImportRequest{Source: "openclaw", From: from})
	require.NoError(t, err)
	require.False(t, report.Has(Imported) || report.Has(Held) || report.Has(Kept), linesOf(report))
	require.Empty(t, paused())
	resumed, err := s.Resume(ctx)
	require.NoError(t, err)
	require.Empty(t, resumed.Items)
	require.Equal(t, before, contents(t, string(s.Home)))
	require.Equal(t, want, history())
	require.Equal(t, source, contents(t, from))
}

func TestWhatTheOwnerHasStays(t *testing.T) {
	t.Parallel()
	s, from := newService(t), olderHome(t)
	write(t, s.Home.Path("SOUL.md"), "Mine.")
	write(t, s.Home.Path("memory/daily/2026-12-01.md"), "My day.")
	write(t, s.Home.Path("skills/trains/SKILL.md"), "---\nname: trains\ndescription: Mine.\n---\n")
	write(t, s.Home.Path("config.yaml"), "# mine\nchannels:\n  telegram: {bot_token: abc, allowed_users: ['7']}\n")
	_, _, err := s.Store.AddPast(t.Context(), domain.Owner, db.PastConversation{Name: "main", Turns: []db.PastExchange{{Key: "k", Message: "Hi", Reply: "Hello"}}})
	require.NoError(t, err)
	request := ImportRequest{Source: "openclaw", From: from}
	report, err := s.Import(t.Context(), request)
	require.NoError(t, err)
	require.Contains(t, linesOf(report), "2 turns, under the name main:openclaw")
	files, settings := contents(t, string(s.Home)), settingsOf(t, s.Target)
	require.Equal(t, "Mine.", files["SOUL.md"])
	require.Equal(t, "My day.", files["memory/daily/2026-12-01.md"])
	require.Contains(t, files["memory/topics/openclaw/daily/2026-12-01.md"], "Lyon")
	require.Contains(t, files["config.yaml"], "# mine")
	require.Equal(t, []string{"7"}, settings.Channels.Telegram.AllowedUsers)
	require.False(t, settings.Skills.Entry("trains").APIKey.IsSet(), "another skill must not get the key")

	later := `{"type":"message","id":"7","parentId":"6","message":{"role":"user","content":"Is my key made-up-mock-key?"}}`
	write(t, filepath.Join(from, "agents/main/sessions/s1.jsonl"), strings.Join(append(sampleEvents[:len(sampleEvents):len(sampleEvents)], later), "\n"))
	report, err = s.Import(t.Context(), request)
	require.NoError(t, err)
	require.Contains(t, linesOf(report), "1 turn, under the name main:openclaw")
	conversation, err := s.Store.FindConversation(t.Context(), domain.Owner, "main:openclaw")
	require.NoError(t, err)
	entries, total, err := s.Store.History(t.Context(), conversation, 0, 2)
	require.NoError(t, err)
	require.Equal(t, 6, total)
	require.NotContains(t, entries[0].Message.Text(), "made-up-mock-key")
}

func TestLimitsTravelAndLeaveDoesNot(t *testing.T) {
	t.Parallel()
	target := newTarget(t)
	lines := imported(t, target, "openclaw", folderWith(t, map[string]string{
		"openclaw.json": `{
			tools: {deny: ['write'], exec: {security: 'allowlist'}, elevated: {enabled: true}}, mystery: {a: 1},
			agents: {list: [{id: 'main'}, {id: 'kid', tools: {allow: ['read', 'canvas'], deny: ['exec']}}, {id: '../up'}]},
			models: {providers: {lab: {baseUrl: 'http://127.0.0.1:1/v1', apiKey: '${NOT_SET}'}, odd: {baseUrl: 'nonsense', apiKey: 'made-up-odd-key'}}},
			mcp: {servers: {notes: {command: 'notes', env: {TOKEN: 'made-up-mcp-key'}}, leaky: {command: 'x', args: ['--key=${LEAKY_TOKEN}']},
				remote: {command: 'x', args: ['--header', 'Authorization: Bearer made-up-literal']}}},
			env: {LEAKY_TOKEN: 'made-up-leaky-key', vars: {SPARE: 'made-up-spare'}},
			skills: {entries: {gone: {config: {unit: 'km', apiToken: 'made-up-config-key'}}}},
			channels: {
				telegram: {botToken: '1:made-up', dmPolicy: 'open', allowFrom: ['*', '@ada']}, signal: {account: '+1'},
				discord: {token: 'made-up-discord', dm: {allowFrom: [123456789012345678]}},
				slack: {botToken: 'xoxb-made-up', appToken: 'xapp-made-up', allowFrom: ['U1']},
				matrix: {homeserver: 'https://matrix.example.org', userId: '@bot:example.org', accessToken: 'made-up-matrix'},
				imessage: {allowFrom: ['+15550100']},
			},
		}`,
		"cron/jobs.json": `{jobs: [
			{id: 'a', name: 'past', schedule: {kind: 'at', at: '2020-01-01T00:00:00Z'}, payload: {kind: 'agentTurn', message: 'x'}},
			{id: 'b', name: 'shell', schedule: {kind: 'every', everyMs: 60000}, payload: {kind: 'command'}}]}`,
	}))
	for _, line := range []string{
		"not carried setting tools.elevated", "not carried setting mystery:", "not carried agent ../up", "needs the variable NOT_SET", "not carried provider providers.odd",
		"not carried setting mcp.servers.leaky", "not carried setting mcp.servers.remote", "not carried setting the variable SPARE",
		"not carried channel signal", "not carried channel telegram for everyone", "not carried job past", "not carried job shell", "not carried skill gone",
	} {
		require.Contains(t, lines, line)
	}
	settings := settingsOf(t, target)
	require.Equal(t, []string{"bash", "execute_command", "run_skill", "write_file"}, settings.Agent.RequireApproval)
	require.False(t, settings.MCPServers[0].Enabled)
	require.Equal(t, map[string]any{"unit": "km"}, settings.Skills.Entry("gone").Config)
	chats := settings.Channels.Chats()
	for name, senders := range map[string][]string{"telegram": nil, "matrix": nil, "discord": {"123456789012345678"}, "slack": {"U1"}, "imessage": {"+15550100"}} {
		require.Contains(t, lines, "paused channel channels."+name)
		require.Equal(t, senders, chats[name].AllowedUsers)
		require.False(t, chats[name].Enabled)
	}
	kid, err := agents.Load(target.Home, "kid")
	require.NoError(t, err)
	require.Equal(t, agents.AlwaysAsk, kid.Mode)
	require.ElementsMatch(t, readingTools, kid.Tools)
}

func TestEveryWayOfLimitingToolsTravels(t *testing.T) {
	t.Parallel()
	target := newTarget(t)
	imported(t, target, "openclaw", folderWith(t, map[string]string{"openclaw.json": `{
		tools: {allow: ['read', 'exec'], profile: 'messaging'},
		agents: {list: [{id: 'main'}, {id: 'kid', tools: {allow: ['exec', 'write'], exec: {security: 'deny'}}}]}}`}))
	require.Subset(t, settingsOf(t, target).Agent.RequireApproval, []string{"bash", "write_file", "web_fetch"})
	main, err := agents.Load(target.Home, "main")
	require.NoError(t, err)
	require.ElementsMatch(t, slices.Concat(readingTools, commandTools), main.Tools)
	kid, err := agents.Load(target.Home, "kid")
	require.NoError(t, err)
	require.ElementsMatch(t, commandTools, kid.Tools)
	require.True(t, kid.Asks("bash"))

	target = newTarget(t)
	imported(t, target, "openclaw", folderWith(t, map[string]string{"openclaw.json": `{tools: {deny: ['*']}}`}))
	require.Subset(t, settingsOf(t, target).Agent.RequireApproval, []string{"bash", "write_file", "delegate"})
}

func TestALeftOverMainDoesNotReplaceTheDefaultAgent(t *testing.T) {
	t.Parallel()
	target, said := newTarget(t), `{"id":"1","message":{"role":"user","content":"Hi"}}`
	lines := imported(t, target, "openclaw", folderWith(t, map[string]string{
		"openclaw.json":  `{agents: {defaults: {userTimezone: 'Asia/Tokyo'}, list: [{id: 'ada', workspace: 'workspace-ada'}]}}`,
		"cron/jobs.json": `{jobs: [{id: 'a', schedule: {kind: 'cron', expr: '0 7 * * *'}, payload: {kind: 'agentTurn', message: 'x'}}]}`,

		"workspace-ada/SOUL.md": "Current.", "agents/ada/sessions/sessions.json": `{"agent:ada:main":{"sessionId":"new"}}`, "agents/ada/sessions/new.jsonl": said,
		"workspace/SOUL.md": "Stale.", "agents/main/sessions/sessions.json": `{"agent:main:main":{"sessionId":"old"}}`, "agents/main/sessions/old.jsonl": said,
	}))
	require.Equal(t, "Current.", contents(t, string(target.Home))["SOUL.md"])
	for _, line := range []string{"conversation main: 1 turn", "conversation main:earlier:old: 1 turn", "follows Asia/Tokyo"} {
		require.Contains(t, lines, line)
	}
}

func TestABadSourceChangesNothing(t *testing.T) {
	t.Parallel()
	for want, files := range map[string]map[string]string{
		"found no OpenClaw home":          {"notes.txt": ""},
		"openclaw.json:2: not valid JSON": {"openclaw.json": "{\n a: ,\n}"},
		"expected an object":              {"openclaw.json": "[]"},
		"in a circle":                     {"openclaw.json": `{$include: "openclaw.json"}`},
		"gone.json, which does not exist": {"openclaw.json": `{$include: ["gone.json"]}`},
		"levels deep":                     {"openclaw.json": "{a:" + strings.Repeat("[", 100) + strings.Repeat("]", 100) + "}"},
		"jobs.json:1":                     {"openclaw.json": "{}", "cron/jobs.json": `{"jobs":[`},
		"openclaw.sqlite":                 {"openclaw.json": "{}", "state/openclaw.sqlite": strings.Repeat("no database ", 100)},
	} {
		target := newTarget(t)
		before := contents(t, string(target.Home))
		_, err := Run(t.Context(), target, ImportRequest{Source: "openclaw", From: folderWith(t, files)})
		require.ErrorContains(t, err, want)
		require.Equal(t, before, contents(t, string(target.Home)))
	}
	target := newTarget(t)
	_, err := Run(t.Context(), target, ImportRequest{Source: "carapace", From: string(target.Home)})
	require.ErrorContains(t, err, "name another with --home")
}

func TestLinksAndHiddenFilesStayBehind(t *testing.T) {
	t.Parallel()
	target, from := newTarget(t), folderWith(t, map[string]string{
		"openclaw.json": "{}", "workspace/plan.txt": "x", "workspace/.env": "KEY=1", "credentials/key": "1", "media/cat.png": "x",
		"workspace/memory/shop.db.md": "A note.", "workspace/memory/index.db-wal": "x",
	})
	require.NoError(t, os.Symlink("../credentials/key", filepath.Join(from, "workspace/link")))
	lines := imported(t, target, "openclaw", from)
	for _, line := range []string{"it is a link", "by hand: .env\n", "not copied: media\n"} {
		require.Contains(t, lines, line)
	}
	require.Equal(t, map[string]string{"shop.db.md": "A note."}, contents(t, target.Home.Path("memory/topics")))
	require.Equal(t, map[string]string{"plan.txt": "x"}, contents(t, target.Home.Path("workspace")))
}

func TestAnyTreeOfEventsGivesValidHistory(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		var events []node
		for i := range rapid.IntRange(0, 20).Draw(t, "count") {
			events = append(events, parseJSON(fmt.Sprintf(`{"id":"%d","parentId":"%d","message":{"role":%q,"content":%s}}`, i,
				rapid.IntRange(0, 20).Draw(t, "parent"), rapid.SampledFrom([]string{"user", "assistant", "toolResult"}).Draw(t, "role"),
				rapid.SampledFrom([]string{`"hi"`, `" "`, `null`, `[{"type":"toolCall","name":"exec"}]`, `[{"type":"image"}]`}).Draw(t, "content"))))
		}
		loaded, err := clawSession{events: func() ([]node, error) { return events, nil }}.transcript()
		turns := loaded.turns
		require.NoError(t, err)
		keys := map[string]bool{}
		for _, each := range turns {
			require.NotEmpty(t, strings.TrimSpace(each.Message))
			require.NotEmpty(t, strings.TrimSpace(each.Reply))
			keys[each.Key] = true
		}
		require.Len(t, keys, len(turns))
	})
}

func TestAPersonaFileInLowerCaseIsNotHidden(t *testing.T) {
	t.Parallel()
	target := newTarget(t)
	require.NoError(t, os.Remove(target.Home.Path("SOUL.md")))
	write(t, target.Home.Path("soul.md"), "Mine.")
	report := imported(t, target, "openclaw", folderWith(t, map[string]string{"openclaw.json": "{}", "workspace/SOUL.md": "Theirs."}))
	require.Regexp(t, `kept.*soul\.md`, report)
	require.NotContains(t, contents(t, string(target.Home)), "SOUL.md")
}
