package e2e

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/internal/gatewaytest"
)

var pssLine = regexp.MustCompile(`(?m)^Pss:\s+(\d+) kB`)

func needProc(b *testing.B) {
	if runtime.GOOS != "linux" {
		b.Skip("it reads /proc")
	}
}

// megabytesHeld returns the proportional set size of the gateway, and of all its PostgreSQL's processes.
func megabytesHeld(b *testing.B, g *gatewaytest.Gateway) (gateway, postgres float64) {
	pss := func(pid string) float64 {
		rollup, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup") // Some have ended since.
		found := pssLine.FindSubmatch(rollup)
		if found == nil {
			return 0
		}
		kib, err := strconv.ParseFloat(string(found[1]), 64)
		require.NoError(b, err)
		return kib * 1024 / 1e6
	}
	postmaster, _, _ := strings.Cut(g.Read("state/postgres/data/postmaster.pid"), "\n")
	gateway, postgres = pss(strconv.Itoa(g.PID())), pss(postmaster)
	require.Positive(b, min(gateway, postgres), "a process's memory cannot be read")
	files, err := filepath.Glob("/proc/[0-9]*/stat")
	require.NoError(b, err)
	for _, file := range files {
		stat, _ := os.ReadFile(file)
		if fields := strings.Fields(string(stat[strings.LastIndex(string(stat), ")")+1:])); len(fields) > 1 && fields[1] == postmaster {
			postgres += pss(filepath.Base(filepath.Dir(file)))
		}
	}
	return gateway, postgres
}

func medianOf[T cmp.Ordered](samples []T) T {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

func inMillis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func reportTimes(b *testing.B, name string, took []time.Duration) {
	b.ReportMetric(inMillis(medianOf(took)), name+"-p50-ms")
	b.ReportMetric(inMillis(slices.Max(took)), name+"-max-ms")
	b.ReportMetric(0, "ns/op")
}
