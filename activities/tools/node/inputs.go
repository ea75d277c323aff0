package node

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"holdfast/activities/sandbox/wrapper"
	"holdfast/internal/domain"
	"holdfast/internal/nodes/link"
	"holdfast/internal/shell"
)

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_./:,+-]+$`)

// commandLine writes words so that a shell, and so the guard, would read the same words.
func commandLine(words []string) string {
	words = slices.Clone(words)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = wrapper.Quote(word)
		}
	}
	return strings.Join(words, " ")
}

func notOffered(node domain.Node, kind, name string, offered []string) error {
	return domain.Errorf(domain.NotFound, "The node %s offers no %s %q. It offers: %s.", node.Name, kind, domain.Clip(name, 80), cmp.Or(strings.Join(offered, ", "), "none"))
}

type runInput struct {
	Node    string   `json:"node"`
	Command string   `json:"command" jsonschema:"The command's name"`
	Args    []string `json:"args,omitempty" jsonschema:"Further arguments, if the command takes ARGS"`
}

func (in runInput) node() string { return in.Node }

func (in runInput) on(node domain.Node) (use, error) {
	var offered []string
	for _, command := range node.Offer.Commands {
		if offered = append(offered, command.Name); !strings.EqualFold(command.Name, strings.TrimSpace(in.Command)) {
			continue
		}
		line := commandLine(slices.Concat(command.Run, in.Args))
		switch {
		case len(in.Args) > 0 && !command.Arguments:
			return use{}, domain.Errorf(domain.Invalid, "The command %s takes no arguments.", command.Name)
		case len(line) > shell.MaxBytes || strings.Contains(line, "\x00"):
			return use{}, domain.Errorf(domain.Invalid, "A command has at most %d bytes, and no NUL.", shell.MaxBytes)
		}
		return use{
			capability: command.NodeCapability, request: domain.NodeRequest{Verb: domain.NodeRun, Args: in.Args},
			action: domain.Action{Summary: fmt.Sprintf("Run %s on the node %s", command.Name, node.Name), Operation: domain.Execute, Command: line},
		}, nil
	}
	return use{}, notOffered(node, "command", in.Command, offered)
}

type readInput struct {
	Node   string `json:"node"`
	Path   string `json:"path" jsonschema:"Starts with the folder's name, as in documents/notes.txt"`
	Offset int    `json:"offset,omitempty" jsonschema:"In bytes"`
}

func (in readInput) node() string { return in.Node }

func (in readInput) clean() string { return path.Clean("/" + in.Path) }

func (in readInput) locate(node domain.Node) (folder domain.NodeFolder, rest string, err error) {
	if slices.Contains(strings.Split(in.Path, "/"), "..") || len(in.Path) > 4096 {
		return folder, "", domain.Errorf(domain.Invalid, "A path on a node has at most 4096 bytes, and no `..`.")
	}
	name, rest, _ := strings.Cut(in.clean()[1:], "/")
	var offered []string
	for _, folder := range node.Offer.Folders {
		if offered = append(offered, folder.Name); strings.EqualFold(folder.Name, name) {
			return folder, rest, nil
		}
	}
	return folder, "", notOffered(node, "folder", name, offered)
}

func (in readInput) on(node domain.Node) (use, error) {
	folder, rest, err := in.locate(node)
	return use{
		capability: folder.NodeCapability, request: domain.NodeRequest{Verb: domain.NodeRead, Path: rest, Offset: in.Offset},
		action: domain.Action{Summary: fmt.Sprintf("Read %s on the node %s", path.Join(folder.Name, rest), node.Name), Operation: domain.ReadExternal, Settled: true},
	}, err
}

type writeInput struct {
	Node     string `json:"node"`
	Path     string `json:"path" jsonschema:"Starts with the folder's name"`
	Content  string `json:"content"`
	Replaces string `json:"replaces,omitempty" jsonschema:"To replace a file: the sha256 that node_read showed"`
}

func (in writeInput) node() string { return in.Node }

func (in writeInput) on(node domain.Node) (use, error) {
	folder, rest, err := readInput{Path: in.Path}.locate(node)
	replaces, verb := strings.ToLower(strings.TrimSpace(in.Replaces)), "Create"
	switch {
	case err != nil:
	case !folder.Write:
		err = domain.Errorf(domain.Forbidden, "The node %s offers the folder %s for reading only.", node.Name, folder.Name)
	case len(in.Content) > link.MaxWriteBytes:
		err = domain.Errorf(domain.TooLarge, "The content is %d bytes and the limit is %d.", len(in.Content), link.MaxWriteBytes)
	case replaces != "" && !link.IsHash(replaces):
		err = domain.Errorf(domain.Invalid, "replaces must be the whole sha256 that node_read showed. Leave it out to create a file.")
	case replaces != "":
		verb = "Replace"
	}
	return use{
		capability: folder.NodeCapability, request: domain.NodeRequest{Verb: domain.NodeWrite, Path: rest, Content: in.Content, Replaces: replaces},
		action: domain.Action{Summary: fmt.Sprintf("%s %s on the node %s", verb, path.Join(folder.Name, rest), node.Name), Operation: domain.WriteExternal, Settled: true},
	}, err
}
