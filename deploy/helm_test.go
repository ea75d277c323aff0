package deploy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"holdfast/internal/config"
	"holdfast/internal/prereq"
)

const (
	chart   = "helm/holdfast"
	example = "--values=helm/cluster.example.yaml"
)

type manifest struct {
	Kind     string
	Metadata struct{ Name string }
	Data     map[string]string
	Spec     struct {
		Template struct {
			Spec struct {
				Containers []struct {
					Env []struct{ Name, Value string }
				}
			}
		}
	}
}

func helm(t *testing.T, args ...string) (string, error) {
	t.Helper()
	return run(t, nil, prereq.DeployTool(t, "helm"), args...)
}

// install renders the chart, checks it against Kubernetes' schemas, and returns each StatefulSet's config.
func install(t *testing.T, values string) map[string]*config.Config {
	t.Helper()
	said, err := helm(t, "lint", "--strict", chart, values)
	require.NoError(t, err, said)
	rendered, err := helm(t, "template", "holdfast", chart, values)
	require.NoError(t, err, rendered)
	write := func(text string) string {
		file := filepath.Join(t.TempDir(), "config.yaml")
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		return file
	}
	said, err = run(t, nil, prereq.DeployTool(t, "kubernetes-validate"), "--strict", write(rendered))
	require.NoError(t, err, said)

	configs, file := map[string]*config.Config{}, ""
	// Helm puts ConfigMaps first.
	for document := range strings.SplitSeq(rendered, "\n---\n") {
		var m manifest
		require.NoError(t, yaml.Unmarshal([]byte(document), &m))
		switch m.Kind {
		case "ConfigMap":
			file = write(m.Data["config.yaml"])
		case "StatefulSet":
			variables := map[string]string{}
			for _, variable := range m.Spec.Template.Spec.Containers[0].Env {
				variables[variable.Name] = variable.Value
			}
			configs[m.Metadata.Name] = load(t, variables, file)
		}
	}
	return configs
}

func TestChartRunsOnePodByDefault(t *testing.T) {
	t.Parallel()
	configs := install(t, "--set=image=holdfast")
	require.Len(t, configs, 1)
	require.Empty(t, configs["holdfast"].Cluster.Role)
	require.Contains(t, configs["holdfast"].Gateway.AllowedHosts, "holdfast.default.svc")
}

func TestChartRunsACluster(t *testing.T) {
	t.Parallel()
	configs := install(t, example)
	require.Len(t, configs, 2)
	gateway, worker := configs["holdfast-gateway"], configs["holdfast-worker"]
	require.Equal(t, "gateway", gateway.Cluster.Role)
	require.Subset(t, gateway.Gateway.AllowedHosts, []string{"agent.example.com", "agent.internal"})
	require.EqualValues(t, 1200, gateway.Gateway.RateLimit)
	require.Equal(t, "worker", worker.Cluster.Role)
	require.Equal(t, "temporal-frontend.temporal:7233", worker.Temporal.Address)
	require.EqualValues(t, "docker", worker.Sandbox.Tier)
	require.Equal(t, []string{"write_file"}, worker.Agent.RequireApproval)
}

func TestChartNamesWhatIsMissingOrMisspelt(t *testing.T) {
	t.Parallel()
	for set, named := range map[string]string{
		"image=": "set image", "existingSecret=": "existingSecret", "cluster.temporalAddress=": "temporalAddress",
		"ingress.host=": "ingress.host", "cluster.wokers=3": "wokers",
	} {
		said, err := helm(t, "template", "holdfast", chart, example, "--set", set)
		require.Error(t, err, set)
		require.Contains(t, said, named)
	}
}
