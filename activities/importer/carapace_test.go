package importer

import (
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/activities/guard/rules"
)

func TestMovingInFromCarapace(t *testing.T) {
	t.Parallel()
	s := newService(t)
	request := ImportRequest{Source: "carapace", From: folderWith(t, map[string]string{
		"config.yaml": `
agent: {model: "anthropic:claude-sonnet-4-5"}
sandbox: {base_image: "alpine:3.19", idle_timeout_minutes: 5, default_network: true}
memory: {search: {enabled: true, provider: local, local_model: all-MiniLM-L6-v2}}
channels:
  cron:
    jobs: [{id: mail, schedule: "0 9 * * *", instructions: Check my inbox., approval_target: {channel: matrix, dm: "@me:example.com"}}]
`,
		"rules.yaml":                "rules:\n  - {id: payslips, trigger: always, effect: sending payslips}\n  - {id: shell-write, trigger: always, effect: any command, mode: block}\n",
		"memory/CORE.md":            "Likes tea.",
		"sessions/s1/history.jsonl": `{"role":"user","content":"Hi"}` + "\n" + `{"kind":"response","parts":[{"part_kind":"text","content":"Hello"}]}`,
	})}
	report, err := s.Import(t.Context(), request)
	require.NoError(t, err)
	for _, line := range []string{"paused job mail", "imported conversation carapace:s1: 1 turn", "not carried setting sandbox.default_network", "imported setting memory.search"} {
		require.Contains(t, linesOf(report), line)
	}
	settings := settingsOf(t, s.Target)
	require.Equal(t, "alpine:3.19", settings.Sandbox.BaseImage)
	require.False(t, settings.Sandbox.DefaultNetwork)
	require.Equal(t, "Likes tea.", contents(t, string(s.Home))["memory/CORE.md"])

	report, err = s.Import(t.Context(), request)
	require.NoError(t, err)
	require.False(t, report.Has(Imported), linesOf(report))
	standard, err := rules.Parse(string(rules.Default))
	require.NoError(t, err)
	all, err := rules.Load(s.Home.Path(rules.File))
	require.NoError(t, err)
	require.Len(t, all, len(standard)+2)
	require.Equal(t, standard, all[:len(standard)])
	require.Equal(t, rules.Block, all[rules.Find(all, "shell-write-carapace")].Mode)
}
