// Package matrixtest runs a real Synapse, with people on it who use matrix-nio and its own encryption.
package matrixtest

import (
	"bytes"
	"cmp"
	_ "embed" // For the script.
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/prereq"
)

// Password is every account's.
const Password = "made-up-password"

// Object is JSON.
type Object = map[string]any

//go:embed people.py
var script string

// Synapse is a homeserver on loopback that federates with nobody.
type Synapse struct {
	URL    string
	people string
	scenes atomic.Int32
}

// Start runs a homeserver until the test and its subtests have ended.
func Start(t *testing.T) *Synapse {
	t.Helper()
	command := exec.Command(prereq.Synapse(t), "-c", script, t.TempDir())
	command.Stderr = t.Output()
	input, err := command.StdinPipe()
	require.NoError(t, err)
	output, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	t.Cleanup(func() {
		_ = input.Close()
		_ = command.Wait()
	})
	s := new(Synapse)
	_, err = fmt.Fscanln(output, &s.URL, &s.people)
	require.NoError(t, err, "Synapse did not start")
	return s
}

func exchange(method, url, token string, in, out any) error {
	body, _ := json.Marshal(in)
	if in == nil {
		body = nil
	}
	request, err := http.NewRequest(method, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return cmp.Or(err, fmt.Errorf("%s %s: %s", method, url, answer))
	}
	if out == nil {
		return nil
	}
	return json.Unmarshal(answer, out)
}
