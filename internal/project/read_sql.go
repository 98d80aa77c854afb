package project

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/project/document"
)

// sqlFile is a file that is all SQL.
type sqlFile struct{ name, text string }

// At implements model.Text.
func (f sqlFile) At(offset int) fault.Position { return document.PositionOf(f.name, f.text, offset) }

// Unfolded implements model.Text.
func (f sqlFile) Unfolded() string { return f.text }

var (
	leadingComment = regexp.MustCompile(`^(?:\s|(?:--|#)[^\r\n]*[\r\n])*/\*((?s:.*?))\*/`)
	starredLine    = regexp.MustCompile(`(?m)^([ \t]*)\*(.*)`)
	keyLine        = regexp.MustCompile(`(?m)^[\s*{]*(\w+)\s*:`)
)

// parseSQL is parse for a model that is a .sql file. Its keys are in the first comment above the query that is not prose.
func (l *loader) parseSQL(spec *model.Spec, read func(*document.Document)) bool {
	file := spec.Origin.File
	text, ok := l.read(file)
	if !ok {
		return false
	}
	if strings.TrimSpace(text) == "" {
		l.faults.Addf(fault.Position{File: file}, "the file is empty; write the SELECT that gives the model's rows")
		return false
	}
	spec.Query, spec.Origin.Texts["query"] = text, sqlFile{file, text}
	return l.parseText(file, keysOf(text), read)
}

// keysOf gives the comment that has a model's keys, at its place in the file.
func keysOf(text string) string {
	for from := 0; ; {
		at := leadingComment.FindStringSubmatchIndex(text[from:])
		if at == nil {
			return ""
		}
		if comment := text[from+at[2] : from+at[3]]; hasKeys(comment) {
			return strings.Map(blankOut, text[:from+at[2]]) + unstarred(comment)
		}
		from += at[1]
	}
}

// unstarred blanks the margin of a comment whose every line begins with a star.
func unstarred(comment string) string {
	if _, rest, _ := strings.Cut(comment, "\n"); strings.TrimSpace(starredLine.ReplaceAllString(rest, "")) != "" {
		return comment
	}
	return starredLine.ReplaceAllString(comment, "$1 $2")
}

func blankOut(r rune) rune {
	if r == '\n' || r == '\r' {
		return r
	}
	return ' '
}

// hasKeys reports whether a line of a comment begins with a model's key, or nearly so.
func hasKeys(comment string) bool {
	return slices.ContainsFunc(keyLine.FindAllStringSubmatch(comment, -1), func(match []string) bool {
		_, near := fault.Closest(strings.ToLower(match[1]), modelKeys())
		return near || slices.Contains(modelKeys(), strings.ToLower(match[1]))
	})
}

var modelKeys = sync.OnceValue(func() (keys []string) {
	doc := document.Parse("", "{}")
	doc.Known = func(_ string, known []string) { keys = known }
	doc.Root().Fields(func(f *document.Fields) { new(loader).readSpec(f, &model.Spec{}) })
	return keys
})
