package dbt

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"example.com/sluice/internal/project"
	"example.com/sluice/internal/stored"
)

const (
	ledgerFile    = ".dbt-import.json"
	ledgerVersion = 1
)

// ledger tells the files that an import has written from those that people have written or edited.
type ledger struct {
	Version int `json:"version"`
	// Files has their digests, by their paths.
	Files map[string]string `json:"files"`
}

// digest ignores line endings, which Git may change.
func digest(text []byte) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))))
}

func readProject(dir string) (files map[string][]byte, l ledger, err error) {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil, l, nil
	}
	if _, err := os.Stat(filepath.Join(dir, "dbt_project.yml")); err == nil {
		return nil, l, fmt.Errorf("%s is a dbt project, whose folders have the names of Sluice's; name another folder to write with -C", dir)
	}
	text, err := os.ReadFile(filepath.Join(dir, ledgerFile))
	if err == nil {
		l, err = stored.Decode[ledger](text, ledgerVersion)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, l, fmt.Errorf("read %s: %w", ledgerFile, err)
	}
	files, err = project.Files(dir)
	return files, l, err
}

// others returns those of some files that are not as an import left them.
func (l ledger) others(files map[string][]byte) map[string][]byte {
	others := map[string][]byte{}
	for path, text := range files {
		if l.Files[path] != digest(text) {
			others[path] = text
		}
	}
	return others
}

// write brings the project's folder up to date, but for the files that are not the import's.
func (m *importer) write() error {
	r, others := &m.report, m.ledger.others(m.existing)
	next := ledger{Version: ledgerVersion, Files: map[string]string{}}
	for _, f := range m.files {
		if m.isLeftOut(f.node) {
			continue
		}
		text, _ := f.render()
		next.Files[f.path] = digest([]byte(text))
		old, exists := m.existing[f.path]
		switch _, foreign := others[f.path]; {
		case exists && digest(old) == next.Files[f.path]:
		case foreign:
			r.Kept = append(r.Kept, f.path)
		default:
			if err := m.writeFile(f.path, []byte(text)); err != nil {
				return err
			}
			r.Written = append(r.Written, f.path)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(m.existing)) {
		if _, foreign := others[path]; foreign && next.Files[path] == "" && m.ledger.Files[path] != "" {
			r.Notes = append(r.Notes, Remark{path, "dbt no longer has it, and it stays because you have edited it"})
		} else if !foreign && next.Files[path] == "" {
			if err := os.Remove(filepath.Join(m.Into, path)); err != nil {
				return err
			}
			r.Removed = append(r.Removed, path)
		}
	}
	text, err := json.MarshalIndent(next, "", "  ")
	if err != nil {
		return err
	}
	return m.writeFile(ledgerFile, append(text, '\n'))
}

func (m *importer) writeFile(path string, text []byte) error {
	path = filepath.Join(m.Into, path)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o666)
}
