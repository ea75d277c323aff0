//go:build !linux

package watched

// watch covers nothing here: FSEvents needs cgo and reports late, and kqueue needs every file open.
type watch struct{}

func (*watch) add(_, _ string) bool             { return false }
func (*watch) changes() (map[string]bool, bool) { return nil, false }
func (*watch) reset()                           {}
func (*watch) prune()                           {}
func (*watch) close()                           {}
