package policy

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/activities/guard"
	"holdfast/db"
	"holdfast/db/dbtest"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/postgres/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

type fixture struct {
	Options
	t        *testing.T
	settings config.Config
	policy   *Policy
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{t: t, settings: config.Config{Guard: config.Guard{Autonomy: config.AutonomySupervised}, MCPServers: config.MCPServers{{Name: "notes"}}}}
	f.Options = Options{
		Store: dbtest.Open(t), Home: home.Dir(t.TempDir()), Config: func() *config.Config { return &f.settings },
		Tools: func() []string { return []string{"read_file", "write_file", "search_files", "bash", "run_skill"} },
	}
	var err error
	f.policy, err = New(f.Options)
	require.NoError(t, err)
	return f
}

func (f *fixture) write(name, text string) {
	require.NoError(f.t, os.MkdirAll(filepath.Dir(f.Home.Path(name)), 0o700))
	require.NoError(f.t, os.WriteFile(f.Home.Path(name), []byte(text), 0o600))
}

func (f *fixture) use(text string) {
	f.t.Helper()
	f.write("policies/mine.cedar", text)
	require.Empty(f.t, f.policy.Problems())
}

func file(tool, path string) guard.Case {
	known := domain.Classification{Operation: domain.ReadLocal}
	if tool == "write_file" {
		known = domain.Classification{Operation: domain.WriteLocal, Writes: true}
	}
	return guard.Case{Action: domain.Action{Tool: tool, Path: path, Operation: known.Operation}, Classification: known}
}

func command(text string) guard.Case {
	return guard.Case{Action: domain.Action{Tool: "bash", Command: text}, Classification: domain.Classification{Operation: domain.Execute, Writes: true}}
}

var read, write = file("read_file", "/workspace/a"), file("write_file", "/workspace/a")

func (f *fixture) findings(call guard.Case) []domain.Finding {
	f.t.Helper()
	call.Reader, call.Run.Owner = f.Store.Reader, domain.Owner.ID
	findings, err := f.policy.Check(f.t.Context(), call)
	require.NoError(f.t, err)
	return findings
}

// expect takes "allow", or each finding's verdict and policy id.
func (f *fixture) expect(want string, call guard.Case) {
	f.t.Helper()
	var got []string
	for _, finding := range f.findings(call) {
		got = append(got, string(finding.Verdict)+" "+finding.Rule)
	}
	require.Equal(f.t, want, cmp.Or(strings.Join(got, ", "), "allow"), "%+v", call.Action)
}

func TestTheDefaultsAllowEveryKnownOperationAndNoOther(t *testing.T) {
	f := newFixture(t)
	call := command("rm -r build")
	for _, call.Classification.Operation = range domain.Operations {
		f.expect("allow", call)
	}
	call.Classification.Operation = "teleport"
	f.expect("block default_deny", call)
}

func TestEveryAttributeOfTheSchemaIsSuppliedAndDocumented(t *testing.T) {
	f := newFixture(t)
	checker, err := newChecker(f.Options)
	require.NoError(t, err)
	requests, err := f.policy.requests(t.Context(), guard.Case{Reader: f.Store.Reader})
	require.NoError(t, err)
	request := requests[0].withLeave(false)
	require.Equal(t, checker.attributes, texts(slices.Sorted(maps.Keys(request.Context.Map()))...))
	manual, err := os.ReadFile("../../../docs/policy.md")
	require.NoError(t, err)
	for _, name := range checker.attributes {
		require.Contains(t, string(manual), "`"+name+"`")
	}
	for _, example := range strings.Split(string(manual), "```cedar")[1:] {
		f.use(strings.Split(example, "```")[0])
	}
}

func TestAutonomyLevels(t *testing.T) {
	f := newFixture(t)
	f.settings.Guard.AllowedCommands = []string{"git status", "ls"}
	f.expect("allow", write)
	f.expect("allow", command("git status -s && ls"))
	for _, text := range []string{"git push", "ls; rm a", "ls > a", "ls $(rm a)"} {
		f.expect("ask allowed_commands", command(text))
	}
	f.settings.Guard.Autonomy = config.AutonomyFull
	f.expect("allow", command("git push"))
	f.settings.Guard.Autonomy = config.AutonomyReadOnly
	f.expect("allow", read)
	f.expect("block autonomy_readonly", write)
	f.expect("block autonomy_readonly", command("git push"))
}

func TestForbiddenPathsBlockEvenUnderFullAutonomy(t *testing.T) {
	f := newFixture(t)
	f.settings.Guard = config.Guard{Autonomy: config.AutonomyFull, ForbiddenPaths: []string{"diary", "/skills/mail/token"}}
	link, skill := read, command("cat token")
	link.Action.Arguments = []byte(`{"path": "diary/link"}`)
	skill.Action.Skill, skill.Action.Path = "mail", "/skills/mail"
	for _, call := range []guard.Case{
		file("read_file", "/workspace/private/Diary/may.md"), file("search_files", "/workspace/private/diary"), link, skill,
		command("cat notes/../DIARY/a"), command("echo x > di'ary'/a"), command("sh -c 'cat diary/a'"),
	} {
		f.expect("block forbidden_paths", call)
	}
	for _, call := range []guard.Case{write, file("search_files", "/workspace"), command("echo diary"), command("cat token")} {
		f.expect("allow", call)
	}
}

func TestUserPoliciesAllowAskAndBlock(t *testing.T) {
	f := newFixture(t)
	f.use("\uFEFF" + `@id("palyra") @reason("Sensitive.")
		forbid (principal, action, resource) when { context.is_sensitive_action && !context.allow_sensitive_tools };` + "\r\n" + `
		forbid (principal == Principal::"owner", action == Action::"skill.execute", resource == Resource::"skill:mail");
		@id("hooks") forbid (principal, action, resource)
		when { context.source like "webhook:*" && context.labels.contains("untrusted") && context.programs.contains("curl") && context.role == "admin" };`)
	f.expect("allow", read)
	require.Equal(t, []domain.Finding{{Check: "policy", Rule: "palyra", Verdict: domain.Ask, Reason: "Sensitive.", Grantable: true}}, f.findings(write))
	skill := read
	skill.Action.Skill = "mail"
	require.Equal(t, []domain.Finding{{
		Check: "policy", Rule: "policies/mine.cedar#2", Verdict: domain.Block, Reason: "The policy at policies/mine.cedar:4 covers this call.",
	}}, f.findings(skill))
	hooked := command("ls | /usr/bin/curl example.com")
	hooked.Run.Source, hooked.Labels = "webhook:github", []domain.Label{{Kind: domain.Untrusted}}
	f.expect("block hooks", hooked)
}

func TestReplacingTheShippedPermitMakesAnAllowList(t *testing.T) {
	f := newFixture(t)
	f.use(`@id("permit_tools") permit (principal, action, resource == Resource::"tool:read_file");
		@id("writes") permit (principal, action, resource == Resource::"tool:write_file") when { context.allow_sensitive_tools };`)
	f.expect("allow", read)
	f.expect("ask writes", write)
	f.expect("block default_deny", command("ls"))
}

func TestNeitherAnErrorNorTheJudgeGetsACallPastAForbid(t *testing.T) {
	f := newFixture(t)
	f.use(`@id("overflows") forbid (principal, action, resource) when { context.is_read && context.actions_last_hour + 9223372036854775807 + 1 < 0 };
		@id("no-commands") forbid (principal, action, resource) when { context.operation == "execute" };`)
	f.expect("block overflows", read)
	judged := command("make")
	judged.Classification.Operation, judged.Classification.Judged = domain.WriteLocal, domain.WriteLocal
	f.expect("block no-commands", judged)
}

func TestAPolicyThatCouldNeverWorkStopsTheStart(t *testing.T) {
	f := newFixture(t)
	when := func(condition string) string {
		return "forbid (principal, action, resource) when { " + condition + " };"
	}
	for text, want := range map[string]string{
		`forbid (principal, action resource);`:                                 "not valid Cedar",
		when(`context.path == "open`):                                          "not valid Cedar",
		`forbid (principal, action == Action::"tool.exec", resource);`:         `"tool.exec"`,
		`forbid (principal, action, resource == Resource::"tool:wirte_file");`: `"write_file"`,
		`forbid (principal, action, resource == Tool::"bash");`:                `Resource::"tool:NAME"`,
		`forbid (principal == User::"owner", action, resource);`:               "User",
		`@id("forbidden_paths") forbid (principal, action, resource);`:         "is taken",
		when(`context.toll_name == "bash"`):                                    `"tool_name"`,
		when(`context has lables`):                                             `"labels"`,
		when(`principal has role`):                                             "no attributes",
		when(`"bahs" == context.tool_name`):                                    `"bahs"`,
		when(`["bash", "ntoes__add"].contains(context.tool_name)`):             "ntoes__add",
		when(`context.tool_name like "wirte*"`):                                "wirte*",
		when(`context.labels.containsAny(["untrustd"])`):                       `"untrusted"`,
		when(`context.operation == "write"`):                                   `"write"`,
		when(`resource == Resource::"bash"`):                                   "tool:NAME",
		when(`context.path like "finance/*"`):                                  "whole path",
		when(`context.is_read == "false"`):                                     "types",
		when(`context.labels == "untrusted"`):                                  "types",
		when(`context.command.contains("rm")`):                                 "types",
	} {
		f.write("policies/Mine.CEDAR", "// mine\n"+text)
		_, err := New(f.Options)
		require.ErrorContains(t, err, "policies/Mine.CEDAR:2: ", text)
		require.ErrorContains(t, err, want, text)
	}
	f.write("policies/Mine.CEDAR", when(`context.tool_name == "notes__add" || context.tool_name like "notes__*" || context.path like "*.pem" || context.resource like "tool:*"`))
	require.Empty(t, f.policy.Problems())
}

func TestABadEditKeepsTheLastGoodPolicies(t *testing.T) {
	f := newFixture(t)
	f.use(`@id("none") forbid (principal, action, resource);`)
	for _, text := range []string{"forbid (", ""} {
		f.write("policies/mine.cedar", text)
		require.Contains(t, f.policy.Problems()[0].Message, "policies/mine.cedar")
		f.expect("block none", read)
	}
	require.NoError(t, os.Remove(f.Home.Path("policies/mine.cedar")))
	require.Empty(t, f.policy.Problems())
	f.expect("allow", read)
}

func TestTheHourlyLimitHoldsAcrossConversationsAndSparesReads(t *testing.T) {
	f := newFixture(t)
	f.settings.Guard.MaxActionsPerHour = 3
	claim := func(ref domain.CallRef, call guard.Case) error {
		return f.Store.InRun(t.Context(), ref.Run, func(run *db.RunTx) error {
			classified := domain.Classified{Call: ref, Classification: call.Classification}
			if _, err := run.Append(t.Context(), db.NewStep{Type: domain.StepClassified, Data: classified}); err != nil {
				return err
			}
			_, err := run.ClaimEffect(t.Context(), domain.Effect{ID: ref.EffectID(), ClaimedAt: time.Now()}, domain.ToolCall{})
			return err
		})
	}
	require.NoError(t, claim(dbtest.RunWithCall(t, f.Store, "read_file", "{}"), read))
	codes := make([]domain.Code, 12)
	var claims sync.WaitGroup
	begin := make(chan struct{})
	for i := range codes {
		ref := dbtest.RunWithCall(t, f.Store, "write_file", "{}")
		claims.Go(func() {
			<-begin
			codes[i] = domain.CodeOf(claim(ref, write))
		})
	}
	close(begin)
	claims.Wait()
	slices.Sort(codes)
	require.Equal(t, slices.Concat(make([]domain.Code, 3), slices.Repeat([]domain.Code{domain.RateLimited}, 9)), codes)
	f.expect("block max_actions_per_hour", write)
	f.expect("allow", read)
	require.NoError(t, claim(dbtest.RunWithCall(t, f.Store, "read_file", "{}"), read))
}

func TestAnEditIsNoWayRoundAPolicyOnWrites(t *testing.T) {
	f := newFixture(t)
	f.use(`@id("no-writes") forbid (principal, action, resource == Resource::"tool:write_file");`)
	edit := write
	edit.Action.Tool, edit.Action.PriorHash = "edit_file", "absent"
	f.expect("block no-writes", edit)
}
