// Package folder is a project's .sluice. One process at a time holds it: `up`, or else the command that came first.
// The holder announces its server there, and every other command goes through that.
package folder

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"example.com/sluice/internal/project"
)

const name = ".sluice"

// Data is the folder's path. The zero value keeps nothing, and its warehouse lives in memory.
type Data string

// IsProject reports whether a folder holds any part of a project.
func IsProject(dir string) bool {
	return slices.ContainsFunc(append([]string{"models", "seeds", "topics", name}, project.ConfigFiles...), func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}

// Of names a project's data folder, which may not exist.
func Of(dir string) Data { return Data(filepath.Join(dir, name)) }

// Open makes a project's data folder if need be, and keeps it out of Git.
func Open(dir string, log *slog.Logger) (Data, error) {
	KeepFilesPrivate()
	d := Of(dir)
	if err := os.Mkdir(string(d), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("make the data folder: %w", err)
	}
	d.seal(log)
	if _, err := os.Lstat(d.Path(".gitignore")); !errors.Is(err, fs.ErrNotExist) {
		return d, nil
	}
	return d, os.WriteFile(d.Path(".gitignore"), []byte("*\n"), 0o600)
}

// Path returns the path of an entry, or "" for the zero Data.
func (d Data) Path(entry string) string {
	if d == "" {
		return ""
	}
	return filepath.Join(string(d), entry)
}

// Instance names the folder, which one process holds at a time. A copy of it elsewhere has another name.
func (d Data) Instance() (string, error) {
	const file = "seat"
	random, err := os.ReadFile(d.Path(file))
	if errors.Is(err, fs.ErrNotExist) {
		random = []byte(rand.Text())
		err = os.WriteFile(d.Path(file), random, 0o600)
	}
	host, hostErr := os.Hostname()
	path, pathErr := filepath.Abs(string(d))
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(random, "%q%q", host, path))), errors.Join(err, hostErr, pathErr)
}
