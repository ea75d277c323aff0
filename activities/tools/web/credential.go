package web

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"holdfast/activities/sandbox"
	"holdfast/activities/tools"
	"holdfast/internal/config"
	"holdfast/internal/dialer/hosts"
	"holdfast/internal/domain"
)

// credential finds the one that a request names, if it may go where the request does.
func (r requester) credential(run domain.Run, in requestInput) (config.WebCredential, error) {
	if !run.By().IsAdmin() {
		return config.WebCredential{}, domain.Errorf(domain.Forbidden, "Only an admin's requests may use a credential.")
	}
	all := r.Config().Web.Credentials
	i := slices.IndexFunc(all, func(known config.WebCredential) bool { return strings.EqualFold(known.Name, in.Credential) })
	if i < 0 {
		return config.WebCredential{}, domain.Errorf(domain.NotFound,
			"There is no credential %q. The owner can add one to web.credentials in the config.%s", domain.Clip(in.Credential, 80), r.suggest(run, in))
	}
	return all[i], checkBinding(all[i], in.URL)
}

func checkBinding(credential config.WebCredential, url string) error {
	address, target, err := hosts.ParseURL(url)
	if err != nil {
		return err
	}
	bound, _ := hosts.ParseList(credential.Hosts) // The config has checked them, and nil covers nothing.
	if !bound.Covers(target) {
		return domain.Errorf(domain.Forbidden, "The credential %s is only for %s, so nothing was sent to %s.", credential.Name, strings.Join(credential.Hosts, ", "), target.Pattern())
	}
	namesPort := func(pattern hosts.Pattern) bool {
		return pattern.Port != 0 && pattern.Port != 443 && pattern.Covers(target)
	}
	if address.Scheme != "https" && !slices.ContainsFunc(bound, namesPort) {
		return domain.Errorf(domain.Forbidden, "The credential %s is only sent over https.", credential.Name)
	}
	return nil
}

// suggest names the credentials that the request could have used.
func (r requester) suggest(run domain.Run, in requestInput) string {
	var names []string
	for _, credential := range r.Config().Web.Credentials {
		if run.By().IsAdmin() && checkBinding(credential, in.URL) == nil {
			names = append(names, credential.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("\n[Credentials for this host: %s.]", strings.Join(names, ", "))
}

// refOf marks the credential as one that no sandbox is given.
func refOf(credential config.WebCredential) domain.CredentialRef {
	return domain.CredentialRef{Name: credential.Name, VaultPath: credential.VaultPath, InjectAs: sandbox.InjectProxy, Hosts: strings.Join(credential.Hosts, " ")}
}

// sign puts in the call's credential, and returns the forms in which an answer could echo it.
func (r requester) sign(request *http.Request, call tools.Call, in requestInput) ([]string, error) {
	if in.Credential == "" {
		return nil, nil
	}
	credential, err := r.credential(call.Run, in)
	if err != nil {
		return nil, err
	}
	if len(call.Secrets) != 1 || !slices.Equal(call.Action.Credentials, []domain.CredentialRef{refOf(credential)}) {
		return nil, domain.Errorf(domain.Conflict, "The settings of the credential %s changed just now, so nothing was sent.", credential.Name)
	}
	secret := strings.TrimSpace(call.Secrets[0].Value)
	prefix, token := credential.Prefix, secret
	if credential.Username != "" {
		prefix, token = "Basic", base64.StdEncoding.EncodeToString([]byte(credential.Username+":"+secret))
	} else if credential.Header == "" {
		prefix = cmp.Or(prefix, "Bearer")
	}
	if !httpguts.ValidHeaderFieldValue(token) {
		return nil, domain.Errorf(domain.Invalid, "The credential %s is not one line of text, so nothing was sent.", credential.Name)
	}
	request.Header.Set(cmp.Or(credential.Header, "Authorization"), strings.TrimSpace(prefix+" "+token))
	return []string{secret, token}, nil
}
