package chaos

import (
	"archive/tar"
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	images "github.com/docker/docker/api/types/image"
	docker "github.com/docker/docker/client"
)

const image = "local/chaos:busybox"

// importBusyBox makes the sandbox's image from this machine's BusyBox, since the engine has no network.
func importBusyBox(ctx context.Context, engine *docker.Client) error {
	root, err := busyBoxRoot(ctx)
	if err != nil {
		return fmt.Errorf("the private Docker engine's image needs a static BusyBox: %w", err)
	}
	progress, err := engine.ImageImport(ctx, images.ImportSource{Source: root, SourceName: "-"}, image, images.ImportOptions{Changes: []string{"ENV PATH=/bin"}})
	if err != nil {
		return fmt.Errorf("import the sandbox's image: %w", err)
	}
	defer func() { _ = progress.Close() }()
	said, _ := io.ReadAll(progress)
	if _, err := engine.ImageInspect(ctx, image); err != nil {
		return fmt.Errorf("import the sandbox's image: %w: %s", err, said)
	}
	return nil
}

func busyBoxRoot(ctx context.Context) (io.Reader, error) {
	path, err := exec.LookPath("busybox")
	if err != nil {
		return nil, err
	}
	program, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	parsed, err := elf.NewFile(bytes.NewReader(program))
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(parsed.Progs, func(segment *elf.Prog) bool { return segment.Type == elf.PT_INTERP }) {
		return nil, fmt.Errorf("%s is linked dynamically", path)
	}
	applets, err := exec.CommandContext(ctx, path, "--list").Output()
	if err != nil {
		return nil, err
	}
	var root bytes.Buffer
	archive := tar.NewWriter(&root)
	for applet := range strings.FieldsSeq(string(applets)) {
		if applet != "busybox" {
			err = errors.Join(err, archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: "bin/" + applet, Linkname: "busybox"}))
		}
	}
	err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: "bin/busybox", Mode: 0o755, Size: int64(len(program))}))
	_, writing := archive.Write(program)
	return &root, errors.Join(err, writing, archive.Close())
}
