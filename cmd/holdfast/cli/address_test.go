package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
)

func TestTheEnvironmentCanNameTheGateway(t *testing.T) {
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, `{"url": "`+r.URL.Path+" "+r.Header.Get("Authorization")+`"}`)
	}))
	defer gateway.Close()
	t.Setenv("HOLDFAST_URL", gateway.URL+"/")
	t.Setenv("HOLDFAST_TOKEN", "sesame")
	api, err := new(Globals).Client()
	require.NoError(t, err)
	link, err := api.SignInLink(t.Context(), "/")
	require.NoError(t, err)
	require.Equal(t, "/api/v1/sign-in-links Bearer sesame", link.URL)
	t.Setenv("HOLDFAST_HOME", t.TempDir())
	now, err := new(Globals).overview(t.Context(), api)
	require.NoError(t, err, "the status needs no home")
	require.Equal(t, gateway.URL, now.URL)
	require.Equal(t, gateway.URL+"/webhooks/ci", locateWebhook(api, client.Webhook{Path: "/webhooks/ci"}).URL)

	_, err = (&Globals{home: t.TempDir()}).Client()
	require.ErrorContains(t, err, "holdfast serve", "--home outranks the variable")
	t.Setenv("HOLDFAST_TOKEN", "")
	_, err = new(Globals).Client()
	require.ErrorContains(t, err, "set HOLDFAST_TOKEN")
	t.Setenv("HOLDFAST_URL", "localhost:18789")
	_, err = new(Globals).Client()
	require.ErrorContains(t, err, "HOLDFAST_URL is not")
}
