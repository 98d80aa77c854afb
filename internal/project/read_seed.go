package project

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/project/document"
	"example.com/sluice/internal/rowtext"
	"example.com/sluice/internal/table"
)

// SeedsDataset holds the tables of the files in seeds/.
const SeedsDataset = "seeds"

// seedFormat is what a seed's YAML says of its text.
type seedFormat struct {
	rowtext.Options
	types table.Schema
}

func (l *loader) readSeeds() {
	files := l.under("seeds")
	for _, file := range files {
		at, bare := fault.Position{File: file}, strings.TrimSuffix(file, path.Ext(file))
		beside := func(is func(string) bool) int {
			return slices.IndexFunc(files, func(other string) bool { return is(other) && strings.TrimSuffix(other, path.Ext(other)) == bare })
		}
		switch keys := beside(isYAML); {
		case isSeed(file) && keys >= 0:
			l.readSeed(file, files[keys])
		case isSeed(file):
			l.readSeed(file, "")
		case isYAML(file) && beside(isSeed) < 0:
			l.faults.Addf(at, "this describes %s.csv, which is not there", bare)
		case slices.Contains([]string{".tsv", ".txt", ".xlsx", ".xls", ".json", ".parquet"}, strings.ToLower(path.Ext(file))):
			l.faults.Warnf(at, "this is not read; a seed is a .csv file")
		}
	}
}

// readSeed adds a model whose rows are a file's. Keys names the YAML file beside it, if there is one.
func (l *loader) readSeed(file, keys string) {
	spec := &model.Spec{
		Name: table.Name{Dataset: SeedsDataset, Table: stem(file)}, Strategy: model.Replace, Broken: true,
		Origin: model.Origin{File: cmp.Or(keys, file), Texts: map[string]model.Text{}},
	}
	l.project.Models = append(l.project.Models, spec)
	err := checkName("seed", spec.Name.Table)
	if source, taken := l.project.source(SeedsDataset); taken {
		err = fmt.Errorf("dataset seeds holds the tables of source %s; rename the source", source.Name)
	}
	if err != nil {
		l.faults.Addf(fault.Position{File: file}, "%v", err)
		return
	}
	var format seedFormat
	sound := keys == "" || l.parse(keys, func(doc *document.Document) {
		spec.Origin.Places, spec.Strategy = doc.Places, ""
		doc.Root().Fields(func(f *document.Fields) { format = l.readSeedKeys(f, spec) })
	})
	text, ok := l.read(file)
	if !ok || !sound {
		return
	}
	if spec.Seed, err = l.parseSeed(file, text, format); err != nil {
		l.seedFaults(file, err)
	}
	spec.Broken = err != nil
}

func (l *loader) readSeedKeys(f *document.Fields, spec *model.Spec) (format seedFormat) {
	l.readTable(f, spec, func(column string, f *document.Fields) {
		if t, ok := document.Parsed(f.Get("type"), parseSeedType); ok {
			format.types = append(format.types, table.Column{Name: column, Type: t})
		}
	})
	format.Null = f.Get("null_text").Text()
	format.Parser.DateOrder = rowtext.DateOrders[document.Choice(f.Get("date_order"), "dmy", "mdy")]
	format.Parser.Decimal = rowtext.DecimalMarks[document.Choice(f.Get("decimal"), "point", "comma")]
	return format
}

func parseSeedType(text string) (table.Type, error) {
	t, err := parseType(text)
	if t.Kind == table.KindStruct || t.Kind == table.KindArray {
		err = errors.New("a cell holds one value; use JSON")
	}
	return t, err
}

func (l *loader) parseSeed(file, text string, format seedFormat) (*model.Seed, error) {
	t, err := rowtext.InferTable([]byte(text), format.types, format.Options)
	if err != nil {
		return nil, err
	}
	for _, note := range t.Notes {
		l.faults.Warnf(fault.Position{File: file}, "%s", inSeedsTerms(file, note))
	}
	for i, c := range t.Schema {
		if t.Schema[i].Name = model.StandInColumn(c.Name); t.Schema[i].Name != c.Name {
			l.faults.Warnf(fault.Position{File: file}, "column %s is called %s in the warehouse", table.Quote(c.Name), t.Schema[i].Name)
		}
		if t.Schema.Index(t.Schema[i].Name) < i {
			return nil, fmt.Errorf("two columns are named %s; rename one", table.Quote(t.Schema[i].Name))
		}
	}
	var spelt []byte
	for _, row := range t.Rows {
		spelt = t.Schema.AppendJSON(spelt, row)
	}
	return &model.Seed{Schema: t.Schema, Rows: t.Rows, Text: fmt.Sprintf("%x", sha256.Sum256(spelt))}, nil
}

// publishOption is how a remedy names an option of `publish`.
var publishOption = regexp.MustCompile(`the option (\w+)( \(--[\w-]+\))?`)

func (l *loader) seedFaults(file string, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range joined.Unwrap() {
			l.seedFaults(file, each)
		}
		return
	}
	at, message := fault.Position{File: file}, err.Error()
	if placed, ok := errors.AsType[*rowtext.Error](err); ok {
		at.Line, at.Column, message = int(placed.Line), 1, placed.Err.Error()+rowtext.Remedy(placed.Err)
	}
	l.faults.Addf(at, "%s", inSeedsTerms(file, message))
}

func inSeedsTerms(file, message string) string {
	message = strings.Replace(message, "the option null ", "the option null_text ", 1)
	message = strings.TrimSuffix(message, ", or name its charset, such as windows-1252")
	return publishOption.ReplaceAllString(message, "$1 in "+stem(file)+".yaml")
}
