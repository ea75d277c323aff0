package backup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"holdfast/internal/home"
)

const (
	// restoringMark is in a home from a restore's first write to its last.
	restoringMark = "state/restoring"
	// heldMark has the next start hold back what the original may already have done.
	heldMark = "state/restored"
)

func marked(dir home.Dir, mark string) bool {
	_, err := os.Lstat(dir.Path(mark))
	return err == nil
}

// CheckWhole fails for a home whose restore has not ended.
func CheckWhole(dir home.Dir) error {
	if marked(dir, restoringMark) {
		return fmt.Errorf("a restore into %s is under way or was cut short; let it end, or run `holdfast restore` again", dir)
	}
	return nil
}

// HoldOnce calls hold, with a key for the occasion, at the first start of a home that
// was restored without Resume. If that fails, the next start calls it again.
func HoldOnce(dir home.Dir, hold func(key string) error) error {
	if !marked(dir, heldMark) {
		return nil
	}
	// The other processes of a cluster wait here, and so start no work meanwhile.
	unlock, err := dir.Exclusive("restored")
	if err != nil {
		return err
	}
	defer unlock()
	key, err := os.ReadFile(dir.Path(heldMark))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = hold(string(key))
	}
	if err != nil {
		return fmt.Errorf("hold back the restored work: %w", err)
	}
	return os.Remove(dir.Path(heldMark))
}
