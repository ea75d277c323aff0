package bedrock

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/llm"
	"holdfast/internal/llm/wire"
)

// withCredentials leaves AWS's chain one file to read, and nothing to ask on the network.
func withCredentials(t *testing.T, file string) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	path := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(path, []byte(file), 0o600))
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", path)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", path+"-none")
	known.Store(nil)
}

// checker verifies a signature from the bytes that arrive, and quotes the request as AWS does.
func checker(t *testing.T, secret string) wire.Endpoint {
	t.Helper()
	fields := regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=made-up-id/(\d{8}/eu-west-3/bedrock/aws4_request), SignedHeaders=(\S+), Signature=(\w+)$`)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		match := fields.FindStringSubmatch(r.Header.Get("Authorization"))
		if match == nil {
			http.Error(w, "no signature", http.StatusForbidden)
			return
		}
		r.Header.Set("Host", r.Host)
		canonical := "POST\n" + strings.ReplaceAll(r.URL.EscapedPath(), "%", "%25") + "\n\n"
		for name := range strings.SplitSeq(match[2], ";") {
			canonical += name + ":" + r.Header[http.CanonicalHeaderKey(name)][0] + "\n"
		}
		canonical += fmt.Sprintf("\n%s\n%x", match[2], sha256.Sum256(body))
		key := []byte("AWS4" + secret)
		for _, text := range append(strings.Split(match[1], "/"), fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", r.Header.Get("X-Amz-Date"), match[1], sha256.Sum256([]byte(canonical)))) {
			mac := hmac.New(sha256.New, key)
			mac.Write([]byte(text))
			key = mac.Sum(nil)
		}
		if fmt.Sprintf("%x", key) != match[3] {
			http.Error(w, "expected "+canonical, http.StatusForbidden)
			return
		}
		http.Error(w, "signed for "+r.URL.EscapedPath(), http.StatusTeapot)
	}))
	t.Cleanup(server.Close)
	return wire.Endpoint{Provider: "aws", Model: "arn:aws:bedrock:eu-west-3:1:inference-profile/x", BaseURL: server.URL}
}

func TestAWSCredentialsSignTheRequest(t *testing.T) {
	const keys = "[default]\naws_access_key_id = made-up-id\naws_secret_access_key = made-up-secret\naws_session_token = made-up/session+token\n"
	for _, test := range []struct{ file, serverHas, want string }{
		{keys + "region = eu-west-3", "made-up-secret", "signed for /model/arn%3Aaws%3Abedrock%3Aeu-west-3%3A1%3Ainference-profile%2Fx/converse-stream"},
		{keys + "region = eu-west-3", "another", "x-amz-security-token:[hidden]"},
		{keys, "", "AWS_REGION is not set"},
		{"", "", "no AWS credentials could be had"},
	} {
		withCredentials(t, test.file)
		_, err := New(checker(t, test.serverHas)).Generate(t.Context(), llm.Request{}, nil)
		require.ErrorContains(t, err, test.want)
		require.NotContains(t, err.Error(), "made-up")
	}
}

func TestTheAddressNamesTheRegion(t *testing.T) {
	for host, want := range map[string]string{
		"bedrock-runtime.eu-west-3.amazonaws.com": "eu-west-3", "bedrock-runtime-fips.us-gov-west-1.amazonaws.com": "us-gov-west-1",
		"vpce-1.bedrock-runtime.us-east-1.vpce.amazonaws.com": "us-east-1", "bedrock-runtime.example.com": "", "bedrock-runtime": "",
	} {
		require.Equal(t, want, regionOf(host), host)
	}
}
