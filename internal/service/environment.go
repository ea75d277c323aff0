package service

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/home"
	"holdfast/internal/llm/catalog"
	"holdfast/internal/textfile"
)

const (
	// savedFile is private, where a unit or a property list is for all to read.
	savedFile     = "service.json"
	maxNamerBytes = 1 << 20
)

var (
	wanted = regexp.MustCompile(`^(PATH|HOME|LANG|TZ|(?i:(https?|all|no)_proxy)|XDG_(CONFIG|CACHE|DATA)_HOME|GNUPGHOME|HF_ENDPOINT|AWS_(REGION|PROFILE|(CONFIG|SHARED_CREDENTIALS)_FILE)|AZURE_OPENAI_ENDPOINT|` +
		`CLOUDFLARE_(ACCOUNT|GATEWAY)_ID|OP_SERVICE_ACCOUNT_TOKEN|BITWARDENCLI_APPDATA_DIR|PG(PASSWORD|PASSFILE|SSL\w+)|` +
		`(HOLDFAST|CARAPACE|DOCKER|SSL_CERT|OTEL|PASSWORD_STORE|NGROK|TUNNEL)_\w+)$`)
	// ofTheSession mean nothing, or mislead, once the login has ended.
	ofTheSession = regexp.MustCompile(`^(_|PWD|OLDPWD|SHLVL|SHELL|TERM|USER|LOGNAME|TMPDIR|DISPLAY|WAYLAND_DISPLAY|XDG_RUNTIME_DIR|BW_SESSION|HOLDFAST_(HOME|BACKUP_PASSPHRASE)|` +
		`(DBUS|SSH|SUDO|XDG_SESSION|OP_SESSION|HOLDFAST_TEST)_\w+)$`)
	word = regexp.MustCompile(`\w+`)
	// namers are the files of a home that can name a variable.
	namers = []string{"[cC][oO][nN][fF][iI][gG].*", "webhooks/*.yaml", "agents/*/*.yaml", "skills/*/SKILL.md", "skills/*/*.yaml"}
)

// Saved is what a service was installed with.
type Saved struct {
	Binary    string            `json:"binary"`
	Variables map[string]string `json:"variables"`
}

// Capture picks from a shell's variables those that the gateway reads, those that the home's
// files name, and the extra ones. The shell's other secrets stay off the disk.
func Capture(dir home.Dir, environ, extra []string) (map[string]string, error) {
	named := slices.Concat(catalog.KeyVariables(), namedIn(dir, environ))
	variables := map[string]string{}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		if value != "" && (slices.Contains(extra, name) || !ofTheSession.MatchString(name) && (wanted.MatchString(name) || slices.Contains(named, name))) {
			variables[name] = value
		}
	}
	for _, name := range extra {
		if variables[name] == "" {
			name, _, _ = strings.Cut(name, "=")
			return nil, fmt.Errorf("--env takes the name of a variable that this shell exports; export %s first", name)
		}
	}
	if path := slices.DeleteFunc(filepath.SplitList(variables["PATH"]), func(folder string) bool { return !filepath.IsAbs(folder) }); len(path) > 0 {
		variables["PATH"] = strings.Join(path, string(filepath.ListSeparator))
	}
	return variables, nil
}

// namedIn also reads the overrides, which may hold env:NAME.
func namedIn(dir home.Dir, environ []string) (words []string) {
	for _, pattern := range namers {
		files, _ := fs.Glob(os.DirFS(string(dir)), pattern)
		for _, file := range files {
			text, _ := textfile.Read(dir.Path(file), maxNamerBytes) // What cannot be read names nothing to the gateway either.
			words = append(words, word.FindAllString(text, -1)...)
		}
	}
	for _, variable := range environ {
		if strings.HasPrefix(variable, "HOLDFAST_") {
			words = append(words, word.FindAllString(variable, -1)...)
		}
	}
	return words
}

func save(dir home.Dir, saved Saved) error {
	content, err := json.MarshalIndent(saved, "", "  ")
	if err != nil {
		return err
	}
	return dir.WriteState(savedFile, content)
}

// ReadSaved returns what the home's service was installed with.
func ReadSaved(dir home.Dir) (saved Saved, err error) {
	text, err := textfile.Read(dir.State(savedFile), maxNamerBytes)
	if err == nil && json.Unmarshal([]byte(text), &saved) != nil {
		err = fmt.Errorf("%s is damaged", dir.State(savedFile))
	}
	if err != nil {
		return saved, fmt.Errorf("read the service's variables: %w; run `holdfast service install` again", err)
	}
	return saved, nil
}

// Restore gives this process the saved variables. One that the service's manager sets wins, except PATH.
func Restore(dir home.Dir) error {
	saved, err := ReadSaved(dir)
	for name, value := range saved.Variables {
		if os.Getenv(name) == "" || name == "PATH" {
			err = errors.Join(err, os.Setenv(name, value))
		}
	}
	return err
}

func forget(dir home.Dir) error {
	if err := os.Remove(dir.State(savedFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
