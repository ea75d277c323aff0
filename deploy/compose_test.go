package deploy

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/prereq"
)

type volume struct{ Source, Target string }

type service struct {
	Image       string
	Environment map[string]string
	Volumes     []volume
	Ports       []struct {
		HostIP string `json:"host_ip"`
		Target int
	}
}

func (s service) holdsDocker() bool {
	return slices.ContainsFunc(s.Volumes, func(v volume) bool { return v.Target == "/var/run/docker.sock" })
}

// resolve asks Compose what the file means, beside a .env with the given text.
func resolve(t *testing.T, file, dotEnv string) (string, error) {
	t.Helper()
	dir := t.TempDir()
	if dotEnv != "" {
		require.NoError(t, os.WriteFile(filepath.Join(dir, ".env"), []byte(dotEnv), 0o600))
	}
	return run(t, nil, prereq.DeployTool(t, "docker-compose"), "--project-directory", dir, "--file", file, "config", "--format", "json")
}

func services(t *testing.T, file, dotEnv string) map[string]service {
	t.Helper()
	out, err := resolve(t, file, dotEnv)
	require.NoError(t, err, out)
	var project struct{ Services map[string]service }
	require.NoError(t, json.Unmarshal([]byte(out), &project))
	for name, s := range project.Services {
		for _, port := range s.Ports {
			require.Equal(t, "127.0.0.1", port.HostIP, "%s is open to the network", name)
			require.Equal(t, load(t, s.Environment, "").Gateway.Port, port.Target, name)
		}
	}
	return project.Services
}

func TestOneServiceNeedsNoSettingAndTakesAny(t *testing.T) {
	t.Parallel()
	all := services(t, "compose.yaml", "")
	require.Len(t, all, 1)
	require.True(t, all["holdfast"].holdsDocker())
	require.False(t, load(t, all["holdfast"].Environment, "").Gateway.Token.IsSet(), "an unset variable must leave the token to be generated")

	set := services(t, "compose.yaml", "HOLDFAST_DATA=/srv/agent\r\nHOLDFAST_TIMEZONE=Asia/Tokyo\r\n")["holdfast"]
	require.Contains(t, set.Volumes, volume{"/srv/agent", "/data"})
	require.Equal(t, "Asia/Tokyo", load(t, set.Environment, "").Timezone)
}

func TestScaleOutSharesOneHomeAndDatabase(t *testing.T) {
	t.Parallel()
	said, err := resolve(t, "compose.scale.yaml", "HOLDFAST_TOKEN=owner\n")
	require.Error(t, err, "there is no default password")
	require.Contains(t, said, "POSTGRES_PASSWORD")

	all := services(t, "compose.scale.yaml", "HOLDFAST_TOKEN=owner\nPOSTGRES_PASSWORD=a/b@c\n")
	roles := map[string]int{}
	for name, s := range all {
		if s.Image != "holdfast" {
			continue
		}
		loaded := load(t, s.Environment, "")
		roles[loaded.Cluster.Role]++
		require.Equal(t, name, loaded.Cluster.HostID)
		require.Equal(t, "temporal:7233", loaded.Temporal.Address)
		require.True(t, loaded.Database.URL.IsSet())
		require.Equal(t, all["postgres"].Environment["POSTGRES_PASSWORD"], s.Environment["PGPASSWORD"])
		require.Contains(t, s.Volumes, volume{"home", "/data"})
		require.Equal(t, loaded.Cluster.Role == "worker", s.holdsDocker(), name)
	}
	require.Equal(t, map[string]int{"gateway": 2, "worker": 2}, roles)
}
