package mailtest

import (
	"crypto/x509"
	_ "embed" // For the SMTP server's script.
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"
	"github.com/stretchr/testify/require"

	"holdfast/internal/prereq"
)

//go:embed smtp_server.py
var smtpScript string

// Servers are Dovecot and aiosmtpd. The SMTP server refuses nobody@ any domain, and for vanish@ it
// takes the mail and hangs up without a word.
type Servers struct {
	// IMAP and SMTP are URLs with STARTTLS, and IMAPS and SMTPS with TLS.
	IMAP, IMAPS, SMTP, SMTPS string
	// CAFile and Roots hold the servers' certificate.
	CAFile string
	Roots  *x509.CertPool

	t       testing.TB
	dir     string
	accepts atomic.Pointer[func(token string) bool]
}

// Start starts both servers, with an empty mailbox.
func Start(t testing.TB) *Servers {
	dovecot, python := program(t, "dovecot-imapd", "dovecot", "/usr/sbin/dovecot"), program(t, "python3", "/usr/bin/python3")
	if _, err := os.Stat("/usr/lib/python3/dist-packages/aiosmtpd"); err != nil {
		prereq.Missing(t, "Debian's python3-aiosmtpd")
	}
	s := &Servers{t: t, dir: folder(t), Roots: x509.NewCertPool()}
	s.writeCertificate()
	tokens := httptest.NewServer(http.HandlerFunc(s.describeToken))
	t.Cleanup(tokens.Close)
	write(t, s.dir, "oauth.conf", "tokeninfo_url = "+tokens.URL+"/?token=\nusername_attribute = email\n")
	ports := serve(t, s.dir, func(ports [2]int) *exec.Cmd {
		return exec.Command(dovecot, "-F", "-c", write(t, s.dir, "dovecot.conf", s.dovecotConfig(ports)))
	})
	s.IMAP, s.IMAPS = fmt.Sprint("imap://127.0.0.1:", ports[0]), fmt.Sprint("imaps://127.0.0.1:", ports[1])
	ports = serve(t, s.dir, func(ports [2]int) *exec.Cmd {
		return exec.Command(python, write(t, s.dir, "smtp_server.py", smtpScript), s.dir, strconv.Itoa(ports[0]), strconv.Itoa(ports[1]), Address, Password, tokens.URL)
	})
	s.SMTP, s.SMTPS = fmt.Sprint("smtp://127.0.0.1:", ports[0]), fmt.Sprint("smtps://127.0.0.1:", ports[1])
	return s
}

// writeCertificate borrows httptest's, which is for 127.0.0.1.
func (s *Servers) writeCertificate() {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(s.t, err)
	s.Roots.AddCert(lender.Certificate())
	s.CAFile = write(s.t, s.dir, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
	write(s.t, s.dir, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}

// AcceptTokens says which OAuth access tokens are good. At first none is.
func (s *Servers) AcceptTokens(accepts func(token string) bool) { s.accepts.Store(&accepts) }

func (s *Servers) describeToken(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if accepts := s.accepts.Load(); accepts == nil || !(*accepts)(r.URL.Query().Get("token")) {
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = fmt.Fprint(w, `{"error": "invalid_token"}`)
		return
	}
	_, _ = fmt.Fprintf(w, `{"email": %q}`, Address)
}

func (s *Servers) dovecotConfig(ports [2]int) string {
	runner, err := user.Current()
	require.NoError(s.t, err)
	if runner.Uid == "0" {
		// Dovecot serves no mail as root.
		runner, err = user.Lookup("nobody")
		require.NoError(s.t, err)
	}
	group, err := user.LookupGroupId(runner.Gid)
	require.NoError(s.t, err)
	require.NoError(s.t, os.MkdirAll(s.dir+"/home", 0o777))
	require.NoError(s.t, os.Chmod(s.dir+"/home", 0o777))
	write(s.t, s.dir, "users", Address+":{PLAIN}"+Password+"\n")
	return strings.NewReplacer("DIR", s.dir, "USER", runner.Username, "GROUP", group.Name, "CLEAR", strconv.Itoa(ports[0]), "SECURE", strconv.Itoa(ports[1]), " | ", "\n").Replace(`
base_dir = DIR/run | state_dir = DIR/state | log_path = DIR/dovecot.log | protocols = imap | listen = 127.0.0.1
default_login_user = USER | default_internal_user = USER | default_internal_group = GROUP | first_valid_uid = 1
ssl_cert = <DIR/cert.pem | ssl_key = <DIR/key.pem
auth_mechanisms = plain xoauth2 oauthbearer | auth_failure_delay = 0 | mail_max_userip_connections = 100
mail_location = maildir:DIR/home/mail | mail_fsync = never
passdb { | driver = passwd-file | mechanisms = plain | args = DIR/users | }
passdb { | driver = oauth2 | mechanisms = xoauth2 oauthbearer | args = DIR/oauth.conf | }
userdb { | driver = static | args = uid=USER gid=GROUP home=DIR/home allow_all_users=yes | }
namespace inbox { | inbox = yes | mailbox Sent { | auto = create | special_use = \Sent | } | }
service anvil { | chroot = | unix_listener anvil-auth-penalty { | mode = 0 | } | }
service imap-login { | chroot = | service_count = 0 | inet_listener imap { | port = CLEAR | } | inet_listener imaps { | port = SECURE | } | }
`)
}

// Account returns the keys of an account on these servers, for a YAML flow mapping.
func (s *Servers) Account() string {
	return fmt.Sprintf("address: %s, password: %s, imap: %q, smtp: %q, ca_file: %q", Address, Password, s.IMAPS, s.SMTP, s.CAFile)
}

// Do runs commands as the account's user would in a mail program.
func (s *Servers) Do(work func(*imapclient.Client) error) {
	client, err := imapclient.DialInsecure(strings.TrimPrefix(s.IMAP, "imap://"), nil)
	require.NoError(s.t, err)
	defer func() { _ = client.Close() }()
	require.NoError(s.t, client.Login(Address, Password).Wait())
	require.NoError(s.t, work(client))
}

// Deliver puts messages in the inbox, as having arrived at a time.
func (s *Servers) Deliver(arrived time.Time, messages ...string) {
	s.Do(func(client *imapclient.Client) error {
		for _, raw := range messages {
			raw = strings.ReplaceAll(strings.ReplaceAll(raw, "\r\n", "\n"), "\n", "\r\n")
			upload := client.Append("INBOX", int64(len(raw)), &imap.AppendOptions{Time: arrived})
			_, _ = upload.Write([]byte(raw))
			_ = upload.Close()
			if _, err := upload.Wait(); err != nil {
				return err
			}
		}
		return nil
	})
}

// Count returns how many messages a folder has, and how many of them are unread.
func (s *Servers) Count(name string) (all, unread int) {
	s.Do(func(client *imapclient.Client) error {
		status, err := client.Status(name, &imap.StatusOptions{NumMessages: true, NumUnseen: true}).Wait()
		if err == nil {
			all, unread = int(*status.NumMessages), int(*status.NumUnseen)
		}
		return err
	})
	return all, unread
}

// Renumber gives the inbox a new UIDVALIDITY, as restoring a backup does, and ends the sessions in it.
func (s *Servers) Renumber(validity int) {
	output, err := exec.Command(program(s.t, "dovecot-core", "doveadm"), "-c", s.dir+"/dovecot.conf",
		"mailbox", "update", "-u", Address, "--uid-validity", strconv.Itoa(validity), "INBOX").CombinedOutput()
	require.NoError(s.t, err, "%s", output)
}

// FailSends has the SMTP server answer 451 to the next messages.
func (s *Servers) FailSends(count int) { write(s.t, s.dir, "failures", strconv.Itoa(count)) }

// Sent is a message that the SMTP server took, as Python's own parser reads it.
type Sent struct {
	Recipients []string
	Raw        string
	Header     map[string]string
	Text       string
	Files      map[string][]byte
}

// Sent returns what the SMTP server has taken, oldest first.
func (s *Servers) Sent() []Sent {
	names, _ := filepath.Glob(s.dir + "/sent-*.json")
	all := make([]Sent, len(names))
	for i, name := range names {
		data, err := os.ReadFile(name)
		require.NoError(s.t, err)
		require.NoError(s.t, json.Unmarshal(data, &all[i]))
	}
	return all
}
