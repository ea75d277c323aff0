package agents_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/agents"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/intake"
)

func homeWith(t *testing.T, files map[string]string) home.Dir {
	t.Helper()
	dir := home.Dir(t.TempDir())
	for name, content := range files {
		path := dir.Path("agents", name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return dir
}

func TestOpenVibersFileReadsLikeOurs(t *testing.T) {
	t.Parallel()
	dir := homeWith(t, map[string]string{
		"ours/agent.yaml": "name: Dev\nmodel: lab:big\nsystem_prompt: Code.\ntools: [bash]\nmode: always_ask\nmax_steps: 10\nmax_tokens: 99\ntemperature: 0\ntop_p: 0.5\n",
		"Theirs/Viber.yaml": "\ufeffName: Dev\r\n\r\nllm: {provider: lab, model: big, settings: {maxTokens: 99, temperature: 0, topP: 0.5}}\r\npromptFile: p.md\r\n" +
			"tools: [Bash]\r\nmode: Always-Ask\r\nmaxSteps: 10\r\n",
		"Theirs/p.md": "Code.",
	})
	ours, err := agents.Load(dir, "ours")
	require.NoError(t, err)
	theirs, err := agents.Load(dir, " THEIRS ")
	require.NoError(t, err)
	theirs.ID = ours.ID
	require.Equal(t, ours, theirs)
}

func TestAMistakeNamesItsFileAndLine(t *testing.T) {
	t.Parallel()
	for _, mistake := range []string{"mode: never", "tool: [bash]", "tools: [read_file bash]", "prompt_file: ../../config.yaml", "prompt_file: gone.md", "max_steps: -1", "temperature: 2.5", "top_p: -1"} {
		dir := homeWith(t, map[string]string{"a/agent.yaml": "name: A\n" + mistake + "\n"})
		_, err := agents.Load(dir, "a")
		require.ErrorContains(t, err, "agents/a/agent.yaml:2", mistake)
		require.NotContains(t, err.Error(), string(dir))
	}
	_, err := agents.Load(homeWith(t, map[string]string{"a/agent.yaml.txt": "tools: []"}), "a")
	require.ErrorContains(t, err, "rename it to agent.yaml")
	_, err = agents.Load(homeWith(t, nil), "../skills")
	require.Equal(t, domain.NotFound, domain.CodeOf(err))
}

func TestTheLimitsOfEveryAgentAboveBindARun(t *testing.T) {
	t.Parallel()
	dir := homeWith(t, map[string]string{"top/agent.yaml": "model: lab:big\nmax_steps: 5\nskills: [mail]\n", "low/agent.yaml": "max_steps: 20\nskills: [mail, bank]\ntools: []\n"})
	chain, err := agents.ChainOf(dir, domain.Run{Options: domain.RunOptions{Agent: "low", Lineage: &domain.Lineage{Above: []string{"top"}}}})
	require.NoError(t, err)
	base := &config.Config{Agent: config.Agent{Model: "lab:chat", MaxSteps: 50}}
	require.Equal(t, config.Agent{Model: "lab:big", MaxSteps: 5}, chain.Settings(base).Agent)
	require.Equal(t, "lab:chat", base.Agent.Model)
	require.True(t, chain.HasSkill("mail"))
	require.False(t, chain.HasSkill("bank"))
	require.Equal(t, []string{}, chain.Own().Narrow(nil), "no tools is not all tools")
}

func TestTheFirstRouteThatMatchesPicksTheAgent(t *testing.T) {
	t.Parallel()
	settings := &config.Config{Agents: config.Agents{Routes: []config.Route{
		{Agent: "a", User: "ada", Channel: "telegram"}, {Agent: "b", Channel: "telegram"}, {Agent: "c", Job: "mail"}, {Agent: "gone", Webhook: "github"},
	}}}
	router := agents.Router{
		Home:   homeWith(t, map[string]string{"a/SOUL.md": "", "b/SOUL.md": "", "c/SOUL.md": ""}),
		Config: func() *config.Config { return settings }, Tools: func() []string { return nil },
	}
	telegram := domain.RunOptions{Deliver: &domain.Target{Channel: "telegram"}}
	for _, test := range []struct {
		who  domain.Principal
		sub  intake.Submission
		want string
	}{
		{domain.Principal{ID: "ada"}, intake.Submission{Origin: "telegram"}, "a"},
		{domain.Principal{ID: "ada"}, intake.Submission{Origin: domain.OriginREST}, "main"},
		{domain.Owner, intake.Submission{Options: telegram}, "b"},
		{domain.Owner, intake.Submission{Origin: "telegram", Conversation: "agent:c:x"}, "c"},
		{domain.Owner, intake.Submission{Source: "job:mail", Options: telegram}, "c"},
		{domain.Owner, intake.Submission{Source: "webhook:github"}, "gone"},
	} {
		require.NoError(t, router.Route(test.who, &test.sub))
		require.Equal(t, test.want, domain.Run{Options: test.sub.Options}.Agent())
	}
	require.Contains(t, router.Problems()[0].Message, `agents.routes[3]: There is no agent "gone"`)
}

func TestAnEditIsCheckedAndGoesToTheFileThatTheAgentHas(t *testing.T) {
	t.Parallel()
	dir := homeWith(t, map[string]string{"Dev/Viber.yaml": "name: Dev\n"})
	file, err := agents.FileOf(dir, "dev", "agent.yaml")
	require.NoError(t, err)
	opened, err := file.Read()
	require.NoError(t, err)
	_, err = file.Save("name: Dev\nmode: never\n", opened.Version)
	require.ErrorContains(t, err, "agents/Dev/Viber.yaml:2")
	_, err = file.Save("name: Ops\n", opened.Version)
	require.NoError(t, err)
	_, err = file.Save("name: Late\n", opened.Version)
	require.Equal(t, domain.Conflict, domain.CodeOf(err))
	agent, err := agents.Load(dir, "dev")
	require.NoError(t, err)
	require.Equal(t, "Ops", agent.Name)

	for id, name := range map[string]string{"..": "SOUL.md", "a/b": "SOUL.md", "dev": "../../config.yaml"} {
		_, err := agents.FileOf(dir, id, name)
		require.Error(t, err, "%s %s", id, name)
	}
	_, err = agents.Remove(dir, "..")
	require.Equal(t, domain.NotFound, domain.CodeOf(err))
}
