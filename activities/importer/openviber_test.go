package importer

import (
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/db"
	"holdfast/internal/agents"
	"holdfast/internal/domain"
)

func TestMovingInFromOpenViber(t *testing.T) {
	t.Parallel()
	s := newService(t)
	request := ImportRequest{Source: "openviber", From: folderWith(t, map[string]string{
		".env": "OPENROUTER_API_KEY=made-up-router-key\nNOTES_KEY=made-up-notes-key\n",
		"config.yaml": `defaults: {model: anthropic/claude-haiku-4-5, temperature: 0.3}
providers: {anthropic: {api_key: made-up-key}}
security: {require_auth: false}
mcp_servers: [{name: notes, command: notes-server, env: {KEY: "${NOTES_KEY}"}, require_approval: [add]}]
`,
		"user.md": "Ada.", "soul.md": "The shared soul.", "vibers/default/soul.md": "The default's soul.", "vibers/default/memory/2026-02-01.md": "Rain.",
		"vibers/Dev.yaml": "\ufeffprovider: openrouter\r\nmodel: qwen/coder\r\npromptFile: p.md\r\ntopP: 0.5\r\ntools: [terminal, desktop]\r\n" +
			"require_approval: [shell_command, mouse_click]\r\nmode: always-execute\r\nbudget: {limit_usd: 1}\r\n",
		"vibers/Dev/p.md": "Write code.", "vibers/Dev/memory.md": "Tabs.",
		"vibers/Dev/jobs/build.yaml": "schedule: 0 0 9 * * *\nprompt: Build it.\nskills: [make]\n",
		"jobs/build.yml":             "name: news\nschedule: 0 8 * * *\nprompt: Read the news.\ntools: [web]\n",
		"vibers/sly/viber.yaml":      "promptFile: ../../.env\n",
	})}
	report, err := s.Import(t.Context(), request)
	require.NoError(t, err)
	for _, line := range []string{"paused job build", "paused job news", "not carried setting security", "dev's tool desktop", "dev's budget", "sly's prompt file"} {
		require.Contains(t, linesOf(report), line)
	}
	files := contents(t, string(s.Home))
	require.Equal(t, []string{"Ada.", "The default's soul.", "Rain."}, []string{files["USER.md"], files["SOUL.md"], files["memory/daily/2026-02-01.md"]})
	require.NotContains(t, files["config.yaml"], "made-up")

	settings := settingsOf(t, s.Target)
	require.Equal(t, "anthropic:claude-haiku-4-5", settings.Agent.Model)
	require.Equal(t, domain.Sampling{Temperature: new(0.3)}, settings.Agent.Sampling)
	require.Equal(t, "made-up-router-key", valueOf(t, settings.Providers["openrouter"].APIKey))
	require.Equal(t, "made-up-notes-key", valueOf(t, settings.MCPServers[0].Env["KEY"]))
	require.True(t, settings.MCPServers[0].RequireApproval)
	require.False(t, settings.MCPServers[0].Enabled)

	dev, err := agents.Load(s.Home, "dev")
	require.NoError(t, err)
	require.Equal(t, []string{"openrouter:qwen/coder", "Write code.", "Tabs."}, []string{dev.Model, dev.Prompt, dev.Persona["MEMORY.md"]})
	require.Equal(t, domain.Sampling{TopP: new(0.5)}, dev.Sampling)
	require.Equal(t, agents.AlwaysAsk, dev.Mode, "an approval that cannot be translated is not dropped")
	require.Contains(t, dev.Tools, "bash")
	require.NotContains(t, dev.Tools, "write_file")

	listed, err := s.Jobs.List(t.Context(), domain.Owner, false, db.Paging{Limit: 10})
	require.NoError(t, err)
	specs := map[string]domain.JobSpec{}
	for _, job := range listed.Items {
		specs[job.Spec.Name] = job.Spec
	}
	require.Equal(t, "dev", specs["build"].Agent)
	require.Equal(t, "Build it.\n\nUse these skills: make.", specs["build"].Instructions)
	require.Equal(t, []string{"web_fetch"}, specs["news"].Tools)

	report, err = s.Import(t.Context(), request)
	require.NoError(t, err)
	require.False(t, report.Has(Imported), linesOf(report))
}
