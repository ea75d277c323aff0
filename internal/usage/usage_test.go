package usage

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/db"
	"holdfast/db/dbtest"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/llm"
	"holdfast/internal/postgres/pgtest"
	"holdfast/internal/prereq"
)

func TestMain(m *testing.M) {
	prereq.SeedProperties()
	os.Exit(pgtest.Main(m))
}

func load(t *testing.T, text string) (*config.Config, error) {
	t.Helper()
	dir := home.Dir(t.TempDir())
	require.NoError(t, os.WriteFile(dir.Path("config.yaml"), []byte(text), 0o600))
	return config.Load(config.Options{Home: dir})
}

// fixed streams its text, then ends with its usage or its error.
type fixed struct {
	name, text string
	used       domain.Usage
	inclusive  bool
	err        error
}

func (f fixed) Name() string { return f.name }

func (f fixed) Generate(_ context.Context, _ llm.Request, onDelta func(llm.Delta)) (llm.Response, error) {
	onDelta(llm.Delta{Text: f.text})
	return llm.Response{Usage: f.used, InputHasCache: f.inclusive}, f.err
}

type member struct {
	t        *testing.T
	store    *db.Store
	settings *config.Config
	user     domain.User
}

func newMember(t *testing.T, budgets domain.UserSettings) member {
	t.Helper()
	settings, err := load(t, `prices: [{model: "lab:*", input: 1000, output: 2000}]`)
	require.NoError(t, err)
	m := member{t, dbtest.Open(t), settings, domain.User{ID: "member", Role: domain.AdultRole, UserSettings: budgets}}
	require.NoError(t, m.store.Tx(t.Context(), func(tx *db.Tx) error { return tx.AddUser(t.Context(), m.user) }))
	return m
}

func (m member) call(model llm.Model) error {
	tab := Open(m.store, m.settings, domain.Run{Author: m.user.ID, AuthorNow: m.user, ConversationID: "chat"}, PurposeChat)
	_, err := tab.Meter(model).Generate(m.t.Context(), llm.Request{System: []string{strings.Repeat("x", 400)}}, nil)
	require.NoError(m.t, tab.Close(m.t.Context()))
	return err
}

func (m member) today() domain.Spend {
	spent, err := Today(m.t.Context(), m.store.Reader, m.settings, m.user)
	require.NoError(m.t, err)
	return spent
}

var chat = fixed{name: "lab:chat", used: domain.Usage{InputTokens: 100, OutputTokens: 50}}

func TestABudgetRefusesTheCallAfterTheOneThatReachedIt(t *testing.T) {
	t.Parallel()
	for want, budgets := range map[string]domain.UserSettings{"300 tokens": {MaxTokensPerDay: 300}, "$0.30": {MaxCostPerDay: 0.3}} {
		m := newMember(t, budgets)
		require.NoError(t, m.call(chat))
		require.NoError(t, m.call(chat))
		require.ErrorContains(t, m.call(chat), "budget of "+want+" is used up")
		require.EqualValues(t, 2, m.today().Calls)
		require.InDelta(t, 0.4, m.today().Cost, 1e-9)
	}
}

func TestACachedTokenIsPaidForOnce(t *testing.T) {
	t.Parallel()
	m := newMember(t, domain.UserSettings{})
	require.NoError(t, m.call(fixed{name: "openai:gpt-5.4", used: domain.Usage{InputTokens: 1e6, CacheReadTokens: 8e5}, inclusive: true}))
	require.EqualValues(t, 1e6, m.today().Tokens())
	require.InDelta(t, 0.2*2.5+0.8*0.25, m.today().Cost, 1e-9)
}

func TestAMoneyBudgetRefusesAModelWithNoPrice(t *testing.T) {
	t.Parallel()
	require.ErrorContains(t, newMember(t, domain.UserSettings{MaxCostPerDay: 1}).call(fixed{name: "other:chat"}), "other:chat has no price")
}

func TestCallsWithNoCountsAreEstimatedUnlessTheProviderRefusedThem(t *testing.T) {
	t.Parallel()
	m := newMember(t, domain.UserSettings{})
	require.Error(t, m.call(fixed{name: "lab:chat", err: &llm.Error{Status: 429}}))
	require.Zero(t, m.today())
	require.ErrorIs(t, m.call(fixed{name: "other:chat", text: "12345678", err: context.Canceled}), context.Canceled)
	require.Equal(t, domain.Spend{Calls: 1, InputTokens: 100, OutputTokens: 2, UnpricedCalls: 1}, m.today())
}

func TestReportsAreInTheUsersZoneAndForTheirEyes(t *testing.T) {
	t.Parallel()
	// At any instant one of the two has another date than UTC.
	for _, zone := range []string{"Pacific/Kiritimati", "Pacific/Pago_Pago"} {
		m := newMember(t, domain.UserSettings{Timezone: zone})
		report := func(who domain.Principal, query Query) (domain.UsageReport, error) {
			return Report(t.Context(), m.store.Reader, m.settings, who, query)
		}
		date := func() string { return time.Now().In(m.user.Location(nil)).Format(time.DateOnly) }
		before := date()
		require.NoError(t, m.call(chat))
		own, err := report(m.user.Principal(), Query{Days: 7, By: "day"})
		require.NoError(t, err)
		require.Len(t, own.Rows, 1)
		require.Contains(t, []string{before, date()}, own.Rows[0].Key)
		require.EqualValues(t, 150, own.Total.Tokens())

		all, err := report(domain.Owner, Query{User: Everyone, Days: 2, By: "user"})
		require.NoError(t, err)
		require.Equal(t, []domain.SpendRow{{Key: "member", Spend: own.Total}}, all.Rows)
		owners, err := report(domain.Owner, Query{Days: 2})
		require.NoError(t, err)
		require.Zero(t, owners.Total)

		for query, code := range map[Query]domain.Code{
			{User: "owner"}: domain.Forbidden, {User: Everyone}: domain.Forbidden, {By: "week"}: domain.Invalid,
			{From: "soon"}: domain.Invalid, {Days: MaxDays + 1}: domain.Invalid, {From: "2026-02-02", To: "2026-02-01"}: domain.Invalid,
		} {
			_, err := report(m.user.Principal(), query)
			require.Equal(t, code, domain.CodeOf(err), query)
		}
	}
}

func TestADayStartsAtItsFirstInstant(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"America/Santiago", "America/Havana", "Africa/Cairo", "Australia/Lord_Howe"} {
		zone, err := time.LoadLocation(name)
		require.NoError(t, err)
		days, err := Query{From: "2024-01-01", To: "2025-12-31"}.midnights(time.Now().In(zone))
		require.NoError(t, err)
		for i, start := range days {
			require.Equal(t, time.Date(2024, 1, 1+i, 0, 0, 0, 0, time.UTC).Format(time.DateOnly), start.Format(time.DateOnly), name)
			require.NotEqual(t, start.Day(), start.Add(-time.Second).Day(), "%s: %s", name, start)
		}
	}
}

func TestTheConfigsClosestPriceWins(t *testing.T) {
	t.Parallel()
	settings, err := load(t, `prices: [{model: "anthropic:*", input: 7}, {model: "lab:*", input: 1}, {model: "lab:big*", input: 2, cache_read: 0}]`)
	require.NoError(t, err)
	million := domain.Usage{InputTokens: 1e6, CacheReadTokens: 1e6}
	for model, want := range map[string]float64{"anthropic:claude-opus-5-5": 14, "lab:small": 2, "lab:Big-1": 2, "openai:gpt-5.4": 2.75, "vllm:any": 0, "ollama:qwen3:8b": 0} {
		require.InDelta(t, want, *costOf(settings, model, million), 1e-9, model)
	}
	for model, want := range map[string]float64{"claude-sonnet-5-5": 2.2, "claude-sonnet-4-6": 3.3, "claude-opus-5-5": 4.2, "claude-haiku-5-5": 0.11} {
		require.InDelta(t, want, *costOf(&config.Config{}, "anthropic:"+model, million), 1e-9, model)
	}
	rapid.Check(t, func(t *rapid.T) {
		used := domain.Usage{InputTokens: rapid.Int().Draw(t, "input"), CacheReadTokens: rapid.Int().Draw(t, "cached")}
		require.GreaterOrEqual(t, *costOf(settings, "lab:small", used), 0.0)
	})
	for text, want := range map[string]string{`{model: chat}`: "PROVIDER:MODEL", `{model: "lab:a", output: -1}`: "prices[0].output"} {
		_, err := load(t, "prices: ["+text+"]")
		require.ErrorContains(t, err, want)
	}
}
