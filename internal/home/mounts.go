package home

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/domain"
)

const (
	// HouseholdRoot is where tools see the folder that all users share.
	HouseholdRoot = "/household"

	workspace = "/workspace"

	maxPathBytes = 4096
)

// Mount is a folder as file tools and commands see it.
type Mount struct {
	// Virtual is the absolute path that tools use.
	Virtual string
	// Host is the real folder. It may not exist yet. Open it with os.Root, which
	// keeps links from leading out.
	Host string
	// ReadOnlyForCommands means that only the file tools may write here.
	ReadOnlyForCommands bool
	// ReadOnly means that nothing may write here.
	ReadOnly bool
	// Files, unless empty, lists the only names that may be reached, in any letter case. Host then
	// holds private files too: never mount or list it whole, and never follow a
	// link from one of these names.
	Files []string
}

// PathOf returns the path by which tools know what is at rel. One of Files has its usual
// name there however it is spelt on disk, so that a policy, grant or label about it holds.
func (m Mount) PathOf(rel string) string {
	if slices.Contains(m.Files, rel) {
		rel = UsualName(rel)
	}
	return path.Join(m.Virtual, rel)
}

// Location is a path inside a mount.
type Location struct {
	// Virtual is the cleaned absolute path.
	Virtual string
	Mount   Mount
	// Rel is the path below Mount.Host; "." is the mount itself.
	Rel string
}

// Household is the folder that all users share. It is made when the first user is added.
func (d Dir) Household() string { return d.Path("household") }

// Scratch returns the folder that a conversation knows as /tmp/shared.
func (d Dir) Scratch(conversationID string) string { return d.Path("tmp", folderName(conversationID)) }

// BrowserProfiles holds a folder for each conversation that has used the browser. No tool can reach it.
func (d Dir) BrowserProfiles() string { return d.State("browser") }

// Mounts returns all that a user's conversation can reach in the home.
func (d Dir) Mounts(user domain.User, conversationID string) []Mount {
	own := d
	persona := []string{"AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "TOOLS.md", "HEARTBEAT.md", "MEMORY.md"}
	var shared []Mount
	if user.ID != domain.Owner.ID {
		own, persona = Dir(d.Path("users", folderName(user.ID))), []string{"USER.md", "MEMORY.md"}
		shared = []Mount{{
			Virtual: "/persona", Host: d.Path(), ReadOnlyForCommands: true, ReadOnly: !user.IsAdmin(),
			Files: d.Spelt("AGENTS.md", "SOUL.md", "IDENTITY.md", "TOOLS.md"),
		}}
	}
	if isFolder(d.Household()) {
		shared = append(shared, Mount{Virtual: HouseholdRoot, Host: d.Household()})
	}
	return slices.Concat(
		[]Mount{{Virtual: workspace, Host: own.Path("workspace")}, {Virtual: "/memory", Host: own.Path("memory"), ReadOnlyForCommands: true}},
		d.skillMounts(user),
		[]Mount{{Virtual: "/persona", Host: own.Path(), ReadOnlyForCommands: true, Files: own.Spelt(persona...)}},
		shared,
		[]Mount{{Virtual: "/tmp/shared", Host: d.Scratch(conversationID)}},
	)
}

func (d Dir) skillMounts(user domain.User) (mounts []Mount) {
	if user.IsAdmin() {
		return []Mount{{Virtual: "/skills", Host: d.Path("skills"), ReadOnlyForCommands: true}}
	}
	for _, folder := range user.Skills {
		if host := d.Path("skills", folder); user.HasSkill(folder) && isFolder(host) {
			mounts = append(mounts, Mount{Virtual: "/skills/" + folder, Host: host, ReadOnlyForCommands: true, ReadOnly: true})
		}
	}
	return mounts
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// Roots lists the mounts' paths, each once.
func Roots(mounts []Mount) []string {
	roots := make([]string, len(mounts))
	for i, mount := range mounts {
		roots[i] = mount.Virtual
	}
	return slices.Compact(roots)
}

// Capitals are left out because some file systems ignore letter case.
var plainName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,99}$`)

// folderName gives every id a folder of its own, whatever the id contains.
func folderName(id string) string {
	if plainName.MatchString(id) {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return "_" + hex.EncodeToString(sum[:16])
}

// Resolve finds the mount that holds a path. Relative paths start at
// /workspace. A path outside every mount is a domain.Invalid error.
// It never touches the disk.
func Resolve(mounts []Mount, name string) (Location, error) {
	if len(name) > maxPathBytes {
		return Location{}, domain.Errorf(domain.Invalid, "the path is %d bytes long, and the limit is %d", len(name), maxPathBytes)
	}
	if strings.ContainsRune(name, 0) {
		return Location{}, domain.Errorf(domain.Invalid, "the path %q contains a NUL character", name)
	}
	virtual := path.Clean(name)
	if !path.IsAbs(virtual) {
		virtual = path.Join(workspace, virtual)
	}
	var found Location
	roots := Roots(mounts)
	for _, mount := range mounts {
		rest, inside := strings.CutPrefix(virtual+"/", mount.Virtual+"/")
		// Mounts that list their files can share a path.
		if i := indexFold(mount.Files, path.Clean(rest)); inside && i >= 0 {
			found = Location{Virtual: mount.PathOf(mount.Files[i]), Mount: mount, Rel: mount.Files[i]}
		} else if inside && len(mount.Virtual) > len(found.Mount.Virtual) {
			found = Location{Virtual: virtual, Mount: mount, Rel: path.Clean(rest)}
		}
	}
	if found.Virtual == "" {
		return Location{}, domain.Errorf(domain.Invalid, "%q is out of reach; use a path under %s", name, strings.Join(roots, ", "))
	}
	if files := found.Mount.Files; len(files) > 0 && found.Rel != "." && !slices.Contains(files, found.Rel) {
		return Location{}, domain.Errorf(domain.Invalid, "%q is out of reach; %s holds only %s, and the reachable roots are %s",
			name, found.Mount.Virtual, strings.Join(files, ", "), strings.Join(roots, ", "))
	}
	return found, nil
}
