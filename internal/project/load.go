package project

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/project/document"
	"example.com/sluice/internal/sql"
)

// Load reads the project in a folder, which may be empty. It always returns a project, so that Compile
// can find further faults; but nothing may be run from one that has errors. The faults are sorted.
func Load(dir string) (*Project, fault.List) {
	p, faults := LoadFS(os.DirFS(dir), os.LookupEnv)
	for i := range faults {
		if faults[i].File == "." {
			faults[i].File = dir
		}
	}
	return p, faults
}

// LoadFS is Load for any file system and environment.
func LoadFS(fsys fs.FS, lookupEnv func(string) (string, bool)) (*Project, fault.List) {
	l := &loader{folder: list(fsys), zones: map[string]*time.Location{}, schemas: map[schemaUse]eventSchema{}}
	l.project = &Project{Stamp: l.stamp, Snapshots: map[string][]SourceTable{}}
	l.readConfig(lookupEnv)
	for _, source := range l.project.Sources {
		l.readSnapshot(source.Name)
	}
	l.readTopics()
	l.addMessageTopics()
	l.project.assignSubjects()
	l.readFunctions()
	l.readSeeds()
	for _, file := range l.under("models") {
		if bare := strings.TrimSuffix(file, ".txt"); isYAML(file) || isSQL(file) {
			l.readModel(file)
		} else if isYAML(bare) || isSQL(bare) {
			l.faults.Warnf(fault.Position{File: file}, "this is not read; a model is a .sql file, or a .yaml file with its SQL under query")
		}
	}
	for _, file := range l.under("tests") {
		if isYAML(file) {
			l.readTests(file)
		}
	}
	return l.project, l.faults.Sorted()
}

// Check loads and compiles a project, and returns all that can be found wrong with it offline.
func Check(dir string, analyzer sql.Analyzer) (*Project, *model.Graph, fault.List) {
	p, faults := Load(dir)
	graph, more := p.Compile(analyzer)
	return p, graph, slices.Concat(faults, more, p.checkOutboxes(), p.checkStale(graph), p.CheckTests(graph)).Sorted()
}

// ConfigFaulty reports whether sluice.yaml is wrong in itself, whatever the sources' snapshots hold.
func ConfigFaulty(dir string) bool {
	_, faults := Load(dir)
	return slices.ContainsFunc(faults.Errors(), func(f fault.Fault) bool { return slices.Contains(ConfigFiles, f.File) })
}

// loader holds one run of LoadFS.
type loader struct {
	*folder
	project *Project
	zones   map[string]*time.Location
	schemas map[schemaUse]eventSchema
}

// parse calls read if the file is YAML, and reports whether it then has no errors.
func (l *loader) parse(file string, read func(*document.Document)) bool {
	text, ok := l.read(file)
	return ok && l.parseText(file, text, read)
}

func (l *loader) parseText(file, text string, read func(*document.Document)) bool {
	doc := document.Parse(file, text)
	if len(doc.Faults) == 0 {
		read(doc)
	}
	l.faults = append(l.faults, doc.Faults...)
	return doc.Faults.Err() == nil
}
