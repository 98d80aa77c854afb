package project

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/sluice/internal/fault"
)

// Limits on a project's files.
const (
	maxFileBytes   = 4 << 20
	maxSeedBytes   = 32 << 20
	maxFolderDepth = 8
)

// ConfigFiles are the names that a project's settings may have.
var ConfigFiles = []string{"sluice.yaml", "sluice.yml"}

var folders = []string{"functions", "models", "schemas", "seeds", "tests", "topics"}

// StampOf returns the folder's present stamp. It reads no file.
func StampOf(dir string) Stamp { return list(os.DirFS(dir)).stamp }

// Files returns the content of a project's files, by their paths from its folder, for LoadFS to read elsewhere.
func Files(dir string) (map[string][]byte, error) {
	f, files := list(os.DirFS(dir)), map[string][]byte{}
	for _, name := range f.files {
		if isYAML(name) || strings.HasPrefix(name, "schemas/") || isSQL(name) && !strings.HasPrefix(name, "tests/") || isSeed(name) {
			text, _ := f.read(name)
			files[name] = []byte(text)
		}
	}
	return files, f.faults.Err()
}

// folder is a listing of a project's files. It follows links, and leaves out hidden files.
type folder struct {
	fsys   fs.FS
	files  []string // sorted
	stamp  Stamp
	faults fault.List
}

func list(fsys fs.FS) *folder {
	f := &folder{fsys: fsys}
	hash := fnv.New64a()
	f.walk(".", hash)
	for _, problem := range f.faults {
		fmt.Fprintln(hash, problem)
	}
	slices.Sort(f.files)
	f.stamp = Stamp(hash.Sum64())
	return f
}

// walk reports false once it has met folders that are nested too deep, which a loop of links would be.
func (f *folder) walk(dir string, hash io.Writer) bool {
	if strings.Count(dir, "/") >= maxFolderDepth {
		f.faults.Addf(fault.Position{File: dir}, "folders are nested more than %d deep, or a link leads back to its own folder", maxFolderDepth)
		return false
	}
	entries, err := fs.ReadDir(f.fsys, dir)
	if err != nil {
		f.unreadable(dir, err)
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if strings.HasPrefix(entry.Name(), ".") || dir == "." && !f.belongs(name) {
			continue
		}
		switch info, err := fs.Stat(f.fsys, name); {
		case err != nil:
			f.unreadable(name, err)
		case info.IsDir():
			if !f.walk(name, hash) && dir != "." {
				return false
			}
		case info.Mode().IsRegular():
			f.files = append(f.files, name)
			fmt.Fprintln(hash, name, info.Size(), info.ModTime().UnixNano(), info.Mode())
		}
	}
	return true
}

// belongs reports whether a name at the top of the folder is one of the project's, and warns of one that nearly is.
func (f *folder) belongs(name string) bool {
	for _, own := range slices.Concat(ConfigFiles, folders) {
		if name == own {
			return true
		}
		if strings.EqualFold(name, own) || name == own+".txt" || name+"s" == own && own != "tests" {
			f.faults.Warnf(fault.Position{File: name}, "this is not read; did you mean %q?", own)
		}
	}
	return false
}

func (f *folder) unreadable(name string, err error) {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	f.faults.Addf(fault.Position{File: name}, "cannot be read: %v", err)
}

func (f *folder) has(name string) bool {
	_, found := slices.BinarySearch(f.files, name)
	return found
}

// under lists the files in a folder, at any depth.
func (f *folder) under(dir string) []string {
	return slices.DeleteFunc(slices.Clone(f.files), func(name string) bool { return !strings.HasPrefix(name, dir+"/") })
}

func isYAML(name string) bool {
	ext := strings.ToLower(path.Ext(name))
	return ext == ".yaml" || ext == ".yml"
}

func isSQL(name string) bool { return strings.EqualFold(path.Ext(name), ".sql") }

func isSeed(name string) bool {
	return strings.HasPrefix(name, "seeds/") && strings.EqualFold(path.Ext(name), ".csv")
}

// stem returns a file's name without its folder and extension.
func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }

// read returns a file's text, or reports why it cannot.
func (f *folder) read(name string) (string, bool) {
	file, err := f.fsys.Open(name)
	if err != nil {
		f.unreadable(name, err)
		return "", false
	}
	defer file.Close()
	limit, remedy := maxFileBytes, "split it"
	if isSeed(name) {
		limit, remedy = maxSeedBytes, "publish it to a topic instead"
	}
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if len(data) > limit {
		err = fmt.Errorf("it is larger than %d MiB; %s", limit>>20, remedy)
	}
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		f.unreadable(name, err)
		return "", false
	}
	return string(data), true
}
