package imessage_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"holdfast/internal/channels/channeltest"
	"holdfast/internal/channels/imessage"
)

// Without the lock, Messages takes itself for the last reader when it quits, and removes the log that the poll follows.
func TestACheckLeavesThePollItsLock(t *testing.T) {
	t.Parallel()
	m := start(t)
	require.NoError(t, m.db.Close())
	file, err := os.Open(m.path("chat.db"))
	require.NoError(t, err)
	defer func() { _ = file.Close() }()
	p := channeltest.NewProbe(t, imessage.Kind, m.Config())
	p.Connect()
	_, err = p.Check(t.Context())
	require.NoError(t, err)
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	require.NoError(t, unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &lock))
	require.EqualValues(t, unix.F_RDLCK, lock.Type)
}
