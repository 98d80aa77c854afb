package project

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/sluice/internal/model"
	"example.com/sluice/internal/project/document"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

const snapshotVersion = "1"

func snapshotFile(source string) string { return "schemas/sources/" + source + ".yaml" }

// WriteSnapshot records a source's tables in the project's folder, so that models can be checked
// without the database. It replaces the file atomically, and leaves alone one that is up to date.
func WriteSnapshot(dir, source string, tables []SourceTable) (changed bool, err error) {
	if err := checkDataset("source", source); err != nil {
		return false, err
	}
	file, text := filepath.Join(dir, snapshotFile(source)), spellSnapshot(tables)
	// Git may have given the file other line endings.
	if old, err := os.ReadFile(file); err == nil && bytes.Equal(bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n")), text) {
		return false, nil
	}
	if err := replaceFile(file, text); err != nil {
		return false, fmt.Errorf("write the schemas of source %s: %w", source, err)
	}
	return true, nil
}

func replaceFile(file string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(file), ".*") // hidden, so that no load sees it
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Chmod(0o644), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), file)
}

// spellSnapshot gives each column a line, so that a change in the database is a small diff.
func spellSnapshot(tables []SourceTable) []byte {
	var text bytes.Buffer
	text.WriteString("# The source's tables, for checking models offline. Commit this file; `sluice check --refresh` rewrites it.\n")
	text.WriteString("version: " + snapshotVersion + "\ntables:\n")
	for _, t := range slices.SortedFunc(slices.Values(tables), func(a, b SourceTable) int { return cmp.Compare(a.Name, b.Name) }) {
		fmt.Fprintf(&text, "  %s:\n", spellName(t.Name))
		if t.Stale != "" {
			fmt.Fprintf(&text, "    stale: %s\n", strconv.Quote(t.Stale))
		}
		if len(t.Key) > 0 {
			fmt.Fprintf(&text, "    key: %s\n", spellList(t.Key, spellName))
		}
		if len(t.Inputs) > 0 {
			text.WriteString("    generated:\n")
		}
		for _, column := range slices.Sorted(maps.Keys(t.Inputs)) {
			fmt.Fprintf(&text, "      %s: %s\n", spellName(column), spellList(slices.Sorted(slices.Values(t.Inputs[column])), spellName))
		}
		text.WriteString("    schema:\n")
		for _, c := range t.Schema.Visible() {
			fmt.Fprintf(&text, "      - %s\n", spellColumn(c))
		}
	}
	return text.Bytes()
}

func spellColumn(c table.Column) string {
	inner := c.Type
	kind := inner.Kind.String()
	if inner.Kind == table.KindArray {
		inner = *inner.Elem
		kind += "<" + inner.Kind.String() + ">"
	}
	text := "{name: " + spellName(c.Name) + ", type: " + kind
	if c.Required {
		text += ", mode: REQUIRED"
	}
	if inner.Kind == table.KindStruct {
		text += ", fields: " + spellList(inner.Fields, spellColumn)
	}
	return text + "}"
}

func spellList[T any](items []T, spell func(T) string) string {
	spelt := make([]string, len(items))
	for i, item := range items {
		spelt[i] = spell(item)
	}
	return "[" + strings.Join(spelt, ", ") + "]"
}

// spellName relies on Go's escapes being a subset of YAML's.
func spellName(name string) string {
	if identifier.MatchString(name) && !strings.EqualFold(name, "null") {
		return name
	}
	return strconv.Quote(name)
}

// readSnapshot only warns of a file with faults: they must not stop the commands that would write it again.
func (l *loader) readSnapshot(source string) {
	file := snapshotFile(source)
	if !l.has(file) {
		return
	}
	var tables []SourceTable
	before := len(l.faults)
	sound := l.parse(file, func(doc *document.Document) {
		doc.Root().Fields(func(f *document.Fields) {
			if version := f.Need("version", "that of its format"); version.Given() && version.Text() != snapshotVersion {
				version.Faultf("this Sluice reads only version %s of the format", snapshotVersion)
			}
			for _, e := range f.Get("tables").Entries() {
				tables = append(tables, readSourceTable(doc, table.Name{Dataset: source, Table: e.Key}, e.Value))
			}
		})
	})
	if sound {
		l.project.Snapshots[source] = tables
		return
	}
	first := l.faults[before]
	l.faults = l.faults[:before]
	l.faults.Warnf(first.Position, "this file is ignored until `sluice check --refresh` writes it again: %s", first.Message)
}

func readSourceTable(doc *document.Document, name table.Name, v document.Value) SourceTable {
	t := SourceTable{Name: name.Table}
	v.Fields(func(f *document.Fields) {
		t.Schema, _ = readSchema(f.Need("schema", "the list of its columns"), naming{fieldNaming.check, strings.ToLower})
		t.Stale = f.Get("stale").Text()
		for _, e := range f.Get("generated").Entries() {
			t.Inputs = warehouse.JoinInputs(t.Inputs, map[string][]string{e.Key: e.Value.Names()})
		}
		key := f.Get("key")
		for _, item := range key.Items() {
			t.Key = append(t.Key, item.Text())
		}
		origin := model.Origin{File: v.At().File, Places: doc.Places}
		t.Key = model.Resolver{Table: name, Schema: t.Schema, Origin: origin, Faults: &doc.Faults}.Columns(key.Path(), t.Key)
	})
	return t
}
