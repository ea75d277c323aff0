package files

import (
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
)

// ReadWhole returns a file within a run's reach, of at most limit bytes, and its path with links resolved.
func ReadWhole(dir home.Dir, settings func() *config.Config, run domain.Run, name string, limit int64) (resolved string, data []byte, err error) {
	view := folders{dir, settings}
	at, err := view.locate(run, name)
	if err != nil {
		return "", nil, err
	}
	root, at, err := view.open(run, at.Virtual)
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = root.Close() }()
	data, _, err = readHead(root, at.Rel, limit+1)
	if int64(len(data)) > limit {
		return "", nil, domain.Errorf(domain.TooLarge, "%s is over the limit of %d MiB.", at.Virtual, limit>>20)
	}
	return at.Virtual, data, explain(at.Virtual, err)
}
