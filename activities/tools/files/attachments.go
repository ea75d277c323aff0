package files

import (
	"holdfast/activities/tools"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/pathglob"
	"holdfast/internal/redact"
)

// Attachments lets other tools take whole files from a run's folders and add new ones, under the file tools' rules.
type Attachments struct {
	writer   *writer
	scrubber *redact.Scrubber
}

// NewAttachments returns the Attachments of a home.
func NewAttachments(dir home.Dir, settings func() *config.Config, scrubber *redact.Scrubber) Attachments {
	return Attachments{&writer{folders: folders{dir, settings}}, scrubber}
}

// Load returns a file of at most limit bytes, and its path with links resolved. It refuses one that holds a known secret.
func (a Attachments) Load(run domain.Run, name string, limit int64) (path string, data []byte, err error) {
	at, err := a.writer.locate(run, name)
	if err != nil {
		return "", nil, err
	}
	// The policy sees only an action's one path.
	for _, spelling := range []string{name, at.Virtual} {
		if _, found := pathglob.First(a.writer.config().Guard.ForbiddenPaths, spelling); found {
			return "", nil, domain.Errorf(domain.Forbidden, "%s is in guard.forbidden_paths.", spelling)
		}
	}
	root, _, err := a.writer.open(run, at.Virtual)
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = root.Close() }()
	data, info, err := readHead(root, at.Rel, max(limit, 0))
	if err == nil && info.Size() > limit {
		return "", nil, domain.Errorf(domain.TooLarge, "%s is %d bytes, and there is room for %d.", at.Virtual, info.Size(), limit)
	}
	if content := string(data); a.scrubber.String(content) != content {
		return "", nil, domain.Errorf(domain.Forbidden, "%s holds a secret, so it is not sent.", at.Virtual)
	}
	return at.Virtual, data, explain(at.Virtual, err)
}

// DescribeSave is the action of creating a file whose content no approval can show. So it replaces nothing, and keeps out of what the agent obeys.
func (a Attachments) DescribeSave(run domain.Run, name string) (domain.Action, error) {
	at, before, err := a.writer.writable(run, name)
	if err != nil {
		return domain.Action{}, err
	}
	action := describeWrite("Create", at, before, "")
	if at.Mount.Virtual != "/workspace" && at.Mount.Virtual != "/tmp/shared" {
		return action, domain.Errorf(domain.Forbidden, "Attachments are saved in /workspace or /tmp/shared.")
	}
	if before.hash != absent {
		return action, domain.Errorf(domain.Conflict, "%s exists. Choose another name.", at.Virtual)
	}
	return action, nil
}

// Save creates the file of an action from DescribeSave. Doing so again changes nothing.
func (a Attachments) Save(call tools.Call, data []byte) error {
	content := string(data)
	return a.writer.apply(call, domain.Hash(content), func(target) (string, error) { return content, nil })
}
