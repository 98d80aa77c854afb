package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"
)

// format must rise whenever an upgrade of kfake changes its files, which it reads one version back only.
const format = 1

// ErrInUse means that another broker has the folder.
var ErrInUse = errors.New("another process is using the folder; stop it first")

// openFolder creates and locks the folder, and checks its format.
func openFolder(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, ErrInUse
	}
	if err := checkFormat(filepath.Join(dir, "format")); err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	return lock, nil
}

func checkFormat(path string) error {
	text, err := os.ReadFile(path)
	// A crash can leave the file created but not yet written.
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 {
		return os.WriteFile(path, []byte(strconv.Itoa(format)+"\n"), 0o600)
	} else if err != nil {
		return err
	}
	if found := strings.TrimSpace(string(text)); found != strconv.Itoa(format) {
		return fmt.Errorf("the folder has format %q, and this Sluice reads format %d; upgrade Sluice", found, format)
	}
	return nil
}
