package link

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/internal/prereq"
)

func TestMain(m *testing.M) {
	prereq.SeedProperties()
	os.Exit(m.Run())
}

func TestACodeIsReadHoweverItIsTypedButOnlyWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		raw := rapid.SliceOfN(rapid.Byte(), secretBytes+pinBytes, secretBytes+pinBytes).Draw(t, "bytes")
		code := Code{Secret: [secretBytes]byte(raw), Pin: Pin(raw[secretBytes:])}
		text := code.String()
		for _, typed := range []string{text, strings.ToUpper(text), strings.ReplaceAll(text, "-", ""), "\uFEFF " + strings.ReplaceAll(text, "-", " ") + "\r\n"} {
			read, err := ParseCode(typed)
			require.NoError(t, err)
			require.Equal(t, code, read)
		}
		_, err := ParseCode(text[:rapid.IntRange(0, len(text)-1).Draw(t, "kept")])
		require.ErrorContains(t, err, "not a whole pairing code")
	})
}
