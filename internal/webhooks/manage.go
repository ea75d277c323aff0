package webhooks

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/strictyaml"
)

// NewSource describes a source to add. Only Name is required.
type NewSource struct {
	Name, Auth string
	// Secret is one that the sender issued. If it is empty, one is made.
	Secret                     string
	Instructions, Conversation string
	// Events are the only ones to act on. A delivery with any of the field values in Exclude is dropped.
	Events  []string
	Exclude []FieldValue
	Tools   []string
}

// FieldValue is a pattern for what stands at a path of the body.
type FieldValue struct{ Path, Value string }

func secretFile(name string) string { return filepath.Join("state", sourceFolder, name+".secret") }

func mayManage(who domain.Principal) error {
	if !who.Admin {
		return domain.Errorf(domain.Forbidden, "Only an admin may manage webhooks.")
	}
	return nil
}

// Add writes a source's file and its secret's, and returns the secret. The config file is never touched.
func (s *Service) Add(who domain.Principal, wanted NewSource) (Source, string, error) {
	if err := mayManage(who); err != nil {
		return Source{}, "", err
	}
	unlock, err := s.Files.Home.Exclusive("webhooks")
	if err != nil {
		return Source{}, "", err
	}
	defer unlock()
	name := strings.ToLower(strings.TrimSpace(wanted.Name))
	if _, err := s.Find(name); err == nil {
		return Source{}, "", domain.Errorf(domain.Conflict, "There is a webhook source %q already. Pick another name, or remove that one first.", name)
	}
	text, auth, err := s.draft(name, wanted)
	if err != nil {
		return Source{}, "", domain.Errorf(domain.Invalid, "%v", err)
	}
	secret, err := secretFor(name, auth, strings.TrimSpace(wanted.Secret))
	if err != nil {
		return Source{}, "", domain.Errorf(domain.Invalid, "%v", err)
	}
	// The secret goes first, over any that an interrupted Add left, so that the source never exists without it.
	err = s.removeSecret(name)
	if err == nil && secret != "" {
		err = s.Files.Home.EnsureFile(secretFile(name), []byte(secret+"\n"))
	}
	if err == nil {
		err = s.Files.Home.EnsureFile(filepath.Join(sourceFolder, name+".yaml"), text)
	}
	if err != nil {
		return Source{}, "", domain.Errorf(domain.Unavailable, "The source was not added: %v.", err)
	}
	source, err := s.Find(name)
	return source, secret, err
}

// draft returns the text of a new source's file, checked as it will be when read, and its auth in the usual spelling.
func (s *Service) draft(name string, wanted NewSource) ([]byte, string, error) {
	if !config.IsWebhookName(name) {
		return nil, "", errors.New("a source's name is up to 64 letters, digits, dots, dashes or underscores, since it ends the URL")
	}
	if unknown := s.unknownTools(wanted.Tools); unknown != "" {
		return nil, "", errors.New(unknown)
	}
	type rule struct {
		Events []string          `yaml:"events,flow,omitempty"`
		Fields map[string]string `yaml:"fields,flow,omitempty"`
	}
	file := struct {
		Auth         string            `yaml:"auth"`
		Secret       string            `yaml:"secret,omitempty"`
		Instructions string            `yaml:"instructions"`
		Filter       map[string][]rule `yaml:"filter,omitempty"`
		Conversation string            `yaml:"conversation,omitempty"`
		Tools        []string          `yaml:"tools,flow,omitempty"`
	}{
		Auth: cmp.Or(wanted.Auth, presetFor(name)), Instructions: cmp.Or(wanted.Instructions, defaultInstructions),
		Filter: map[string][]rule{}, Conversation: wanted.Conversation, Tools: wanted.Tools,
	}
	if !strings.EqualFold(strings.TrimSpace(file.Auth), config.AuthNone) {
		file.Secret = "file:" + secretFile(name)
	}
	if len(wanted.Events) > 0 {
		file.Filter["include"] = []rule{{Events: wanted.Events}}
	}
	for _, field := range wanted.Exclude {
		file.Filter["exclude"] = append(file.Filter["exclude"], rule{Fields: map[string]string{field.Path: field.Value}})
	}
	text, err := yaml.Marshal(file)
	if err != nil {
		return nil, "", fmt.Errorf("encode the source: %w", err)
	}
	text = fmt.Appendf(nil, "# The webhook source at /webhooks/%s. Edits count from the next delivery.\n%s", name, text)
	doc, err := strictyaml.Parse("the new source", string(text))
	if err != nil {
		return nil, "", err
	}
	source, err := config.DecodeWebhookSource(s.Files, name, doc)
	if mistakes, ok := errors.AsType[strictyaml.Errors](err); ok {
		// Its line is in a file that nobody has seen.
		err = fmt.Errorf("%s: %s", mistakes[0].Path, mistakes[0].Message)
	}
	return text, source.Auth, err
}

// presetFor spares `add stripe` and `add gitlab` from naming their scheme twice.
func presetFor(name string) string {
	if name == config.AuthStripe || name == config.AuthGitLab {
		return name
	}
	return config.AuthHMAC
}

func secretFor(name, auth, issued string) (string, error) {
	var random [32]byte
	_, _ = rand.Read(random[:]) // It never fails.
	switch {
	case auth == config.AuthNone && issued != "":
		return "", errors.New("a source with auth none checks no secret")
	case auth == config.AuthNone:
		return "", nil
	case auth == config.AuthStripe && issued == "":
		return "", fmt.Errorf("the secret must be the one that Stripe issues: add an endpoint there that ends in /webhooks/%s, then give its whsec_ secret with --secret-file", name)
	case auth == config.AuthStandard:
		secret := cmp.Or(issued, standardPrefix+base64.StdEncoding.EncodeToString(random[:]))
		_, err := standardKey(secret)
		return secret, err
	}
	return cmp.Or(issued, hex.EncodeToString(random[:])), nil
}

func (s *Service) removeSecret(name string) error {
	if err := os.Remove(s.Files.Home.Path(secretFile(name))); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Remove deletes a source's own file and the secret that Add stored. Its runs stay.
func (s *Service) Remove(who domain.Principal, name string) (Source, error) {
	if err := mayManage(who); err != nil {
		return Source{}, err
	}
	unlock, err := s.Files.Home.Exclusive("webhooks")
	if err != nil {
		return Source{}, err
	}
	defer unlock()
	source, err := s.Find(name)
	if err != nil {
		return source, err
	}
	if source.File == "" {
		return source, domain.Errorf(domain.Conflict, "The source %q is in the config file. Remove it from webhooks.sources there.", source.Name)
	}
	if err = os.Remove(source.File); err == nil {
		err = s.removeSecret(source.Name)
	}
	if err != nil {
		return source, domain.Errorf(domain.Unavailable, "The source was not wholly removed: %v.", err)
	}
	return source, nil
}
