package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
)

func TestSignInByTokenCodeAndPasswordThenOverTLS(t *testing.T) {
	t.Parallel()
	const password = "a long enough phrase"
	gw := gatewaytest.New(t, gatewaytest.Options{
		Model: callAsTold, Config: "gateway: {auth: {mode: password}}",
	})
	ctx := t.Context()
	command := func(into any, args ...string) {
		printed, complaint, err := gw.CLI(append(args, "--json")...)
		require.NoError(t, err, complaint)
		require.NoError(t, json.Unmarshal([]byte(printed), into))
	}
	var token client.IssuedToken
	command(&token, "tokens", "create", "script", "--expires", "1d")
	script := client.New(gw.URL, token.Secret)

	run := gw.Send("main", order("write_file", args{"path": "/memory/topics/trains.md", "content": "At noon."}))
	approval := gw.WaitForApproval(run.ID)
	_, err := script.Decide(ctx, approval.ID, client.Decision{Decision: client.Approve})
	require.Equal(t, domain.Forbidden, domain.CodeOf(err))
	answer, err := script.CreateRun(ctx, client.NewRun{Message: "/approve"}, "")
	require.NoError(t, err)
	require.Contains(t, gw.Finish(answer.ID).Error, "needs the scope approvals")

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, gw.URL+"/api/v1/runs/"+string(run.ID)+"/events", nil)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+token.Secret)
	stream, err := (&http.Client{Timeout: gatewaytest.Patience}).Do(request)
	require.NoError(t, err)
	defer func() { _ = stream.Body.Close() }()
	require.Equal(t, http.StatusOK, stream.StatusCode)
	command(new(domain.Token), "tokens", "revoke", token.ID)
	_, err = io.ReadAll(stream.Body)
	require.NoError(t, err, "the stream ends although its run still waits")
	_, err = script.Tokens(ctx, client.Paging{})
	require.Equal(t, domain.Unauthorized, domain.CodeOf(err))

	var code client.PairingCode
	command(&code, "pair")
	_, err = gw.Client.SetPassword(ctx, password)
	require.NoError(t, err)
	gw.Restart()
	var paired struct{ Token string }
	_, body := gw.HTTP(http.MethodPost, "/pair", "", "X-Pairing-Code", code.Code)
	require.NoError(t, json.Unmarshal([]byte(body), &paired))
	_, err = client.New(gw.URL, paired.Token).Decide(ctx, approval.ID, client.Decision{Decision: client.Deny})
	require.NoError(t, err)
	_, err = client.New(gw.URL, password).Devices(ctx, client.Paging{})
	require.NoError(t, err)

	gw.Configure("gateway: {tls: {self_signed: true}}")
	gw.Restart()
	require.True(t, strings.HasPrefix(gw.URL, "https://"))
	var tokens client.List[domain.Token]
	command(&tokens, "tokens", "list")
	require.Len(t, tokens.Items, 1)
	log, err := os.ReadFile(gw.Home.Logs("holdfast.log"))
	require.NoError(t, err)
	for _, secret := range []string{token.Secret, paired.Token, password} {
		require.NotContains(t, string(log), secret)
	}
}
