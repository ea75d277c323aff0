package importer

import (
	"database/sql"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"holdfast/activities/guard/rules"
	"holdfast/internal/domain"
	"holdfast/internal/redact"
	"holdfast/internal/vault"
)

// plan is what a source holds, in Holdfast's terms.
type plan struct {
	Source
	root, scratch string
	environ       []string
	// variables are those that the source's own files set.
	variables map[string]string
	// used holds the values that went into a setting.
	used map[string]bool
	// scrubber knows every secret that was read.
	scrubber  *redact.Scrubber
	databases []*sql.DB

	files         []file
	skillFolders  []string
	skillEntries  node
	settings      []setting
	rules         []rules.Rule
	jobs          []job
	conversations []conversation
	// heartbeatOff means that the source's heartbeat was not running either.
	heartbeatOff bool
	items        []ImportItem
}

// setting is a key or a section of the config. It is carried whole, and only where the owner has set nothing.
type setting struct {
	kind string
	path []string
	// entry, if set, is the name of the one item of the list at path that value is.
	entry string
	value any
	// held marks a section that would act by itself, and so is written with enabled: false.
	held   bool
	detail string
}

// secret stands in a setting for a value that goes to the vault.
type secret struct {
	ref   vault.Ref
	value string
}

// unresolved stands in a setting for a secret whose value could not be had.
type unresolved struct{ variable string }

type job struct {
	ID   string
	Spec domain.JobSpec
	// WasOn jobs start when the import is resumed.
	WasOn  bool
	Detail string
	// zoneMatters marks a schedule that the source reads by its machine's clock.
	zoneMatters bool
}

type conversation struct {
	name  string
	label string
	load  func() (transcript, error)
}

type turn struct {
	Key, Message, Reply string
	At                  time.Time
}

func (p *plan) close() {
	for _, db := range p.databases {
		_ = db.Close() // It is a copy.
	}
	_ = os.RemoveAll(p.scratch)
}

func (p *plan) getenv(name string) string {
	for _, pair := range slices.Backward(p.environ) {
		if value, found := strings.CutPrefix(pair, name+"="); found {
			return value
		}
	}
	return ""
}

func (p *plan) note(kind, name string, outcome Outcome, detail string) {
	p.items = append(p.items, ImportItem{Kind: kind, Name: name, Outcome: outcome, Detail: detail})
}

func (p *plan) skip(kind, name, format string, args ...any) {
	p.note(kind, name, NotCarried, fmt.Sprintf(format, args...))
}

// skipIfSet gives the reason why a part of the source's config stays behind.
func (p *plan) skipIfSet(n node, reason string) {
	if n.take() != nil {
		p.skip(kindSetting, n.path, "%s", reason)
	}
}

func (p *plan) skipUnread(settings node) {
	paths, _ := settings.unread()
	for _, path := range paths {
		p.skip(kindSetting, path, "Holdfast has no such setting, or it is not translated")
	}
}

// set plans a key of the config, unless the value is empty.
func (p *plan) set(path string, value any) {
	if !isEmpty(value) {
		p.settings = append(p.settings, setting{kind: kindSetting, path: strings.Split(path, "."), value: value})
	}
}

func isEmpty(value any) bool {
	if list, ok := value.([]string); ok {
		return len(list) == 0
	}
	if object, ok := value.(map[string]any); ok {
		return len(object) == 0
	}
	return value == nil || value == "" || value == int64(0)
}

// filled leaves out the fields that are empty.
func filled(fields map[string]any) map[string]any {
	for key, value := range fields {
		if isEmpty(value) {
			delete(fields, key)
		}
	}
	return fields
}

var variableReference = regexp.MustCompile(`\$?\$\{([A-Z_][A-Z0-9_]*)\}`)

// secretIn returns what stands for a value in a setting, or nil if there is none.
func (p *plan) secretIn(ref vault.Ref, value string) any {
	if value = strings.TrimSpace(value); value == "" {
		return nil
	}
	if match := variableReference.FindStringSubmatch(value); match != nil {
		return unresolved{match[1]}
	}
	p.scrubber.Add(value)
	p.used[value] = true
	return secret{ref, value}
}

// secretFor keeps a secret of the config in a scope that no skill can read, unlike the global one.
func (p *plan) secretFor(key, value string) any {
	return p.secretIn(vault.Ref{Scope: "channel:import:" + p.Name, Key: vault.KeyFor(key)}, value)
}

// port leaves out the default, so that the config names only what differs.
func (p *plan) port(n node) {
	const defaultPort = 18789
	if port := n.number(); port != defaultPort {
		p.set("gateway.port", port)
	}
}

const (
	signInStays = "who may reach the gateway is never imported; `holdfast tokens` and `holdfast pair` let clients in"
	guardStays  = "it would loosen the guard, which an import never does"
)

// channel plans a chat service. Senders are ids; a wildcard lets nobody in.
func (p *plan) channel(name string, fields map[string]any, senders []string, on bool) {
	if slices.Contains(senders, "*") {
		p.skip(kindChannel, name+" for everyone", "Holdfast answers only senders that are listed or paired")
	}
	senders = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(senders))), func(sender string) bool { return sender == "*" })
	detail := ""
	if len(senders) == 1 {
		detail = "the sender " + senders[0] + " counts as you"
	} else if len(senders) > 1 {
		detail = fmt.Sprintf("say whose account each of %s is with `holdfast users link`, or approve its pairing code", strings.Join(senders, ", "))
	}
	fields["allowed_users"], fields["enabled"] = senders, false
	p.settings = append(p.settings, setting{kind: kindChannel, path: []string{"channels", name}, value: filled(fields), held: on, detail: detail})
}

// webhook plans a source, unless anyone could post to it.
func (p *plan) webhook(name, auth, key, instructions string) {
	if name = strings.ToLower(name); auth == "none" || key == "" {
		p.skip(kindHook, name, "it has no secret, so anyone could start a run; add it with `holdfast webhooks add`")
		return
	}
	p.settings = append(p.settings, setting{
		kind: kindHook, path: []string{"webhooks", "sources"}, entry: name, detail: "send to /webhooks/" + name,
		value: filled(map[string]any{"auth": auth, "secret": p.secretFor("webhook."+name, key), "instructions": instructions}),
	})
}
