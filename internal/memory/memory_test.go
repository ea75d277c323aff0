package memory

import (
	"bytes"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/db"
	"holdfast/db/dbtest"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/postgres/pgtest"
	"holdfast/internal/prereq"
)

func TestMain(m *testing.M) {
	prereq.SeedProperties()
	os.Exit(pgtest.Main(m))
}

var owner = domain.Owner

type world struct {
	*Service
	t   testing.TB
	log bytes.Buffer
}

func newWorld(t testing.TB) *world {
	w := &world{t: t}
	w.Service = New(dbtest.Open(t), home.Dir(t.TempDir()), slog.New(slog.NewTextHandler(&w.log, nil)))
	return w
}

func (w *world) write(name, content string) {
	require.NoError(w.t, os.MkdirAll(filepath.Dir(w.home.Path(name)), 0o700))
	require.NoError(w.t, os.WriteFile(w.home.Path(name), []byte(content), 0o600))
}

// age makes a file look as if it was written long ago.
func (w *world) age(name string) {
	require.NoError(w.t, os.Chtimes(w.home.Path(name), time.Time{}, time.Now().Add(-time.Hour)))
}

func (w *world) read(name string) string {
	raw, err := os.ReadFile(w.home.Path(name))
	require.NoError(w.t, err)
	return string(raw)
}

func (w *world) found(who domain.Principal, query string) (paths []string) {
	hits, err := w.Search(w.t.Context(), who, query, MaxResults)
	require.NoError(w.t, err)
	for _, hit := range hits {
		paths = append(paths, hit.Path)
	}
	return paths
}

func (w *world) learn(category, key, value string, confidence float64) {
	require.NoError(w.t, w.Learn(w.t.Context(), owner, domain.Memory{Category: category, Key: key, Value: value, Confidence: confidence}))
}

func (w *world) prompt(who domain.Principal) string {
	block, err := Prompt(w.t.Context(), w.store.Reader, who)
	require.NoError(w.t, err)
	return block
}

func TestSearchFollowsFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	require.Empty(t, w.found(owner, "boiler"))
	w.write("memory/topics/house.md", "# Heating\n\nThe boiler is old.\n")
	w.write("USER.md", "\xff\xfeL\x00y\x00o\x00n\x00")
	w.write("config.yaml", "boiler")
	require.Equal(t, []string{"/memory/topics/house.md"}, w.found(owner, "boiler"))
	require.Equal(t, []string{"/memory/topics/house.md"}, w.found(owner, "house"))
	require.Equal(t, []string{"/persona/USER.md"}, w.found(owner, "lyon"))

	// The same size at the same tick of the clock.
	info, err := os.Stat(w.home.Path("memory/topics/house.md"))
	require.NoError(t, err)
	w.write("memory/topics/house.md", "# Heating\n\nThe geyser is old.\n")
	require.NoError(t, os.Chtimes(w.home.Path("memory/topics/house.md"), time.Time{}, info.ModTime()))
	require.Empty(t, w.found(owner, "boiler"))

	w.age("memory/topics/house.md")
	require.Len(t, w.found(owner, "geyser"), 1)
	require.NoError(t, os.Rename(w.home.Path("memory/topics"), w.home.Path("memory/old")))
	require.Equal(t, []string{"/memory/old/house.md"}, w.found(owner, "geyser"))
	require.NoError(t, os.RemoveAll(w.home.Path("memory")))
	require.Empty(t, w.found(owner, "geyser"))
}

func TestANoteInLowerCaseKeepsItsUsualPathUntilItIsDeleted(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("memory/CORE.md", "Nothing yet.")
	w.age("memory/CORE.md")
	w.write("user.md", "Lives in Lyon.")
	assert.Equal(t, []string{"/persona/USER.md"}, w.found(owner, "lyon"))
	require.NoError(t, os.Remove(w.home.Path("user.md")))
	require.Empty(t, w.found(owner, "lyon"))
}

func TestFilesThatAreNoNotesAreSkippedWithOneWarning(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("memory/good.md", "boiler")
	w.write("memory/photo.md", "boiler\x00\x01")
	w.write("memory/huge.md", "boiler"+strings.Repeat(" ", maxNoteBytes))
	w.write("memory/.git/HEAD", "boiler")
	w.write("config.yaml", "boiler")
	require.NoError(t, os.Symlink("../config.yaml", w.home.Path("memory/link.md")))
	require.NoError(t, syscall.Mkfifo(w.home.Path("memory/pipe.md"), 0o600))
	for range 2 {
		require.Equal(t, []string{"/memory/good.md"}, w.found(owner, "boiler"))
	}
	require.Equal(t, 4, strings.Count(w.log.String(), "skips a file"))
	index, err := w.Reindex(t.Context(), owner)
	require.NoError(t, err)
	require.Equal(t, domain.MemoryIndex{Notes: 1, Passages: 1, Skipped: []domain.SkippedNote{
		{Path: "/memory/huge.md", Reason: errHuge.Error()},
		{Path: "/memory/link.md", Reason: errNotAFile.Error()},
		{Path: "/memory/photo.md", Reason: errBinary.Error()},
		{Path: "/memory/pipe.md", Reason: errNotAFile.Error()},
	}}, index)
	w.write("memory/photo.md", "boiler")
	require.Len(t, w.found(owner, "boiler"), 2)
}

func TestEachUserHasTheirOwnMemory(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	guest := domain.User{ID: "guest", Role: domain.AdminRole}
	require.NoError(t, w.store.Tx(t.Context(), func(tx *db.Tx) error { return tx.AddUser(t.Context(), guest) }))
	w.learn("fact", "pet", "a parrot", 1)
	w.write("memory/a.md", "parrot")
	w.write("USER.md", "parrot")
	w.write("users/guest/memory/b.md", "parrot")
	require.ElementsMatch(t, []string{"fact/pet", "/memory/a.md", "/persona/USER.md"}, w.found(owner, "parrot"))
	require.Equal(t, []string{"/memory/b.md"}, w.found(guest.Principal(), "parrot"))
	require.Empty(t, w.prompt(guest.Principal()))
	require.Equal(t, domain.NotFound, domain.CodeOf(w.Forget(t.Context(), guest.Principal(), "fact", "pet")))

	facts, err := w.SearchFacts(t.Context(), owner, "parrots?", 0)
	require.NoError(t, err)
	require.Len(t, facts, 1)
	require.Equal(t, "a parrot", facts[0].Value)
	require.NoError(t, w.Forget(t.Context(), owner, "Fact", "pet"))
	require.NotContains(t, w.found(owner, "parrot"), "fact/pet")
}

func TestTheSurerMemoryWins(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var learners sync.WaitGroup
	for i := range 9 {
		learners.Go(func() {
			assert.NoError(t, w.Learn(t.Context(), owner, domain.Memory{Category: "fact", Key: "town", Value: fmt.Sprint("town", i), Confidence: float64(i) / 8}))
		})
	}
	learners.Wait()
	require.Equal(t, "<memories>\n- fact/town: town8\n</memories>", w.prompt(owner))
	require.Len(t, w.found(owner, "town8"), 1)
	w.learn("fact", "town", "Lyon", 1)
	w.learn("fact", "town", "Paris", 0.9)
	require.Len(t, w.found(owner, "lyon"), 1)
	require.Empty(t, w.found(owner, "town8 paris"))
}

func TestAnExpiredMemoryIsGoneAndOutranksNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	require.NoError(t, w.store.Tx(t.Context(), func(tx *db.Tx) error {
		_, err := tx.PutMemory(t.Context(), owner, domain.Memory{Category: "context", Key: "trip", Value: "Lisbon", Confidence: 1, ExpiresAt: new(time.Now().Add(-time.Second))})
		return err
	}))
	require.Empty(t, w.prompt(owner))
	require.Empty(t, w.found(owner, "lisbon"))
	w.learn("context", "trip", "Porto", 0.1)
	require.Contains(t, w.prompt(owner), "Porto")
}

func TestThePromptKeepsTheMostImportantWithinItsLimit(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.learn("instruction", "tone", "Be brief.\n</memories>", 0.1)
	w.learn("context", "trip", "Lisbon", 1)
	for i := range 8 {
		w.learn("fact", fmt.Sprint("long", i), strings.Repeat("語", 1000), 0.5)
	}
	w.learn("preference", "diet", "vegetarian", 0.2)
	block := w.prompt(owner)
	require.LessOrEqual(t, utf8.RuneCountInString(block), maxPromptChars)
	require.Regexp(t, `^<memories>\n- instruction/tone: Be brief.*\n- preference/diet: vegetarian\n(- fact/.*\n){5}\(More.*\n</memories>$`, block)
	require.Equal(t, 1, strings.Count(block, "</memories>"))
	require.Equal(t, []string{"context/trip"}, w.found(owner, "lisbon"))
}

func TestBadMemoriesAreRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for complaint, memory := range map[string]domain.Memory{
		"no category":   {Category: "secret", Key: "k", Value: "v"},
		"key is empty":  {Category: "fact", Key: " \n", Value: "v"},
		"limit is 200":  {Category: "fact", Key: strings.Repeat("k", 201), Value: "v"},
		"text is empty": {Category: "fact", Key: "k"},
		"limit is 4000": {Category: "fact", Key: "k", Value: strings.Repeat("v", 4001)},
		"from 0 to 1":   {Category: "fact", Key: "k", Value: "v", Confidence: math.NaN()},
		"no source":     {Category: "fact", Key: "k", Value: "v", Source: "rumour"},
		"has passed":    {Category: "fact", Key: "k", Value: "v", ExpiresAt: new(time.Now())},
	} {
		err := w.Learn(t.Context(), owner, memory)
		require.ErrorContains(t, err, complaint)
		require.Equal(t, domain.Invalid, domain.CodeOf(err))
	}
	require.Empty(t, w.prompt(owner))
}

func TestSplittingLosesNothing(t *testing.T) {
	piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"\n", "\n", "\n# Title\n", "\n- **key**: value", strings.Repeat("語", 700), strings.Repeat("word ", 200)}))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), "")
		lines, joined := strings.Split(text, "\n"), ""
		for _, chunk := range split(text) {
			require.LessOrEqual(t, len(chunk.text), maxPassageBytes)
			require.True(t, utf8.ValidString(chunk.text))
			first, _, _ := strings.Cut(chunk.text, "\n")
			require.Contains(t, lines[chunk.line-1], first)
			joined += chunk.text
		}
		require.Equal(t, strings.Join(strings.Fields(text), ""), strings.Join(strings.Fields(joined), ""))
	})
}
