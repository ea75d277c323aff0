package embed

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"holdfast/internal/atomicfile"
	"holdfast/internal/filelock"
	"holdfast/internal/redact"
)

const (
	miniLM     = "sentence-transformers/all-MiniLM-L6-v2"
	defaultHub = "https://huggingface.co"
	// stallAfter ends a download from which nothing more arrives.
	stallAfter = time.Minute
)

type pinnedFile struct {
	name   string
	size   int64
	sha256 string
}

var miniLMFiles = []pinnedFile{
	{"config.json", 612, "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41"},
	{"vocab.txt", 231508, "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3"},
	{"model.safetensors", 90868376, "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db"},
}

// MiniLM is all-MiniLM-L6-v2, which Prepare downloads into folder. An empty hub means Hugging Face.
func MiniLM(folder, hub string, logger *slog.Logger) *Local {
	base := strings.TrimRight(cmp.Or(hub, defaultHub), "/") + "/" + miniLM + "/resolve/main/"
	return &Local{name: miniLM, folder: folder, download: &download{base: base, files: miniLMFiles, logger: logger}}
}

type download struct {
	base   string
	files  []pinnedFile
	logger *slog.Logger

	mu          sync.Mutex
	verified    bool
	done, total atomic.Int64
}

// into fetches the files that are missing or damaged. None gets its name before its checksum has matched.
func (d *download) into(ctx context.Context, folder string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.verified {
		return nil
	}
	unlock, err := lockFolder(ctx, folder)
	if err != nil {
		return fmt.Errorf("open the embedding model's folder: %w", err)
	}
	defer unlock()
	defer func() { d.total.Store(0); d.done.Store(0) }()
	var missing []pinnedFile
	for _, file := range d.files {
		if !file.isIn(folder) {
			missing = append(missing, file)
			d.total.Add(file.size)
		}
	}
	for _, file := range missing {
		if err := d.fetch(ctx, file, folder); err != nil {
			return fmt.Errorf("download %s of the embedding model: %w; try again, set HF_ENDPOINT to a mirror, or name a folder in memory.search.local_model", file.name, redact.WithoutURL(err))
		}
	}
	d.verified = true
	return nil
}

// lockFolder has the processes of one home take turns, since their drafts have the same names.
func lockFolder(ctx context.Context, folder string) (unlock func(), err error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	return filelock.Folder(ctx, folder)
}

func (f pinnedFile) isIn(folder string) bool {
	file, err := os.Open(filepath.Join(folder, f.name))
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	return f.copy(io.Discard, file) == nil
}

func (f pinnedFile) copy(to io.Writer, from io.Reader) error {
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(to, hash), io.LimitReader(from, f.size+1)); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != f.sha256 {
		return errors.New("its checksum is not the expected one")
	}
	return nil
}

func (d *download) fetch(ctx context.Context, file pinnedFile, folder string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallAfter, func() { cancel(errors.New("the hub sent nothing for a minute")) })
	defer stall.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.base+file.name, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the hub answered %d", response.StatusCode)
	}
	draft, err := atomicfile.Begin(filepath.Join(folder, file.name), atomicfile.Options{Mode: 0o644, Umask: true, Draft: file.name + ".part"})
	if err != nil {
		return err
	}
	defer draft.Discard()
	if err := file.copy(io.MultiWriter(draft, meter{d, stall}), response.Body); err != nil {
		return err
	}
	return draft.Commit()
}

// meter counts what arrives, and logs each tenth.
type meter struct {
	*download
	stall *time.Timer
}

func (m meter) Write(arrived []byte) (int, error) {
	m.stall.Reset(stallAfter)
	done, total := m.done.Add(int64(len(arrived))), m.total.Load()
	if before := done - int64(len(arrived)); before == 0 || 10*before/total != 10*done/total {
		m.logger.Info("downloading the embedding model", "percent", 100*done/total, "bytes", total)
	}
	return len(arrived), nil
}
