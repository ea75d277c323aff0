package e2ee

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/channels"
)

type memoryState map[string][]byte

func (m memoryState) Get(_ context.Context, key string) ([]byte, error) { return m[key], nil }

func (m memoryState) Set(_ context.Context, key string, value []byte) error {
	m[key] = value
	return nil
}

func newDevice(t *testing.T, user string) (*Device, identity) {
	store, err := OpenStore(channels.Env{State: memoryState{}, Dir: t.TempDir()})
	require.NoError(t, err)
	device := &Device{User: user, ID: "DEVICE", Store: store}
	own, err := device.identity(t.Context())
	require.NoError(t, err)
	return device, own
}

func TestASessionWithOneUserIsNotUsedForAnotherWhoListsTheSameKey(t *testing.T) {
	agent, own := newDevice(t, "@agent:test")
	_, ada := newDevice(t, "@ada:test")
	eve, eves := newDevice(t, "@eve:test")
	offered, err := eve.signed(object{"key": eves.curve}, eve.ID, eves.Sign)
	require.NoError(t, err)
	claimed, err := json.Marshal(object{"one_time_keys": object{eve.User: object{eve.ID: object{OneTimeKey + ":1": offered}}}})
	require.NoError(t, err)
	agent.Call = func(_ context.Context, _, _ string, _, out any) error { return json.Unmarshal(claimed, out) }

	holder := peer{user: "@ada:test", id: "DEVICE", curve: ada.curve, signing: ada.signing}
	copier := peer{user: eve.User, id: eve.ID, curve: ada.curve, signing: eves.signing}
	require.NoError(t, agent.startSessions(t.Context(), own, []peer{copier}))
	unmet, err := agent.strangers(t.Context(), []peer{holder, copier})
	require.NoError(t, err)
	require.Equal(t, []peer{holder}, unmet)
}
