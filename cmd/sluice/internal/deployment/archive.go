package deployment

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// maxArchiveBytes leaves room in a ConfigMap, which holds 1 MiB.
const maxArchiveBytes = 1_000_000

// pack gives the same bytes for the same files, so that applying an unchanged project restarts nothing.
func pack(project Files) ([]byte, error) {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, name := range project.names() {
		if strings.HasPrefix(name, "tests/") {
			continue
		}
		if err := archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(project[name])), Mode: 0o644}); err != nil {
			return nil, fmt.Errorf("pack %s: %w", name, err)
		}
		if _, err := archive.Write(project[name]); err != nil {
			return nil, fmt.Errorf("pack %s: %w", name, err)
		}
	}
	if err := errors.Join(archive.Close(), zipped.Close()); err != nil {
		return nil, err
	}
	if packed.Len() > maxArchiveBytes {
		return nil, tooLarge(project, packed.Len())
	}
	return packed.Bytes(), nil
}

// tooLarge names the largest seed if that could be the cause, since its rows can be loaded in other ways.
func tooLarge(project Files, size int) error {
	remedy, largest := "split the project", size-maxArchiveBytes
	for _, name := range project.names() {
		if n := len(project[name]); strings.HasPrefix(name, "seeds/") && n > largest {
			largest = n
			remedy = fmt.Sprintf("the largest seed is %s, of %d bytes; publish its rows to a topic, or load them as an external table", name, n)
		}
	}
	return fmt.Errorf("the project's files compress to %d bytes, and a ConfigMap takes %d; %s", size, maxArchiveBytes, remedy)
}

// Unpack writes the files of a project's archive into a folder. It holds one at a time, since seeds can be large.
func Unpack(path, dir string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		var data []byte
		if err == nil {
			data, err = io.ReadAll(archive)
		}
		if err != nil {
			return fmt.Errorf("read %s: %w", path, err)
		}
		if err := (Files{header.Name: data}).Write(dir); err != nil {
			return err
		}
	}
}
