package project

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/table"
)

// patterns returns Tables without their namespaces, which the warehouse's names lack.
func (s Source) patterns() []string {
	if len(s.Tables) == 0 {
		return []string{"*"}
	}
	patterns := make([]string, len(s.Tables))
	for i, pattern := range s.Tables {
		patterns[i] = pattern[strings.IndexByte(pattern, '.')+1:]
	}
	return patterns
}

// standIns returns patterns for the names that may stand in for those of the source's tables.
func (s Source) standIns() (patterns []string) {
	for _, pattern := range s.Tables {
		parts := strings.Split(pattern, "*")
		for i, part := range parts {
			parts[i] = model.StandInTable(part)
		}
		standIn := strings.Join(parts, "*")
		patterns = append(patterns, standIn, "*_"+standIn, "*_"+standIn+"_[2-9]")
	}
	return patterns
}

const historySuffix = "_history"

func isGlob(pattern string) bool { return strings.ContainsAny(pattern, `*?[\`) }

func splitColumn(entry string) (name, column string) {
	name, column, _ = strings.Cut(entry, ".")
	return name, column
}

func (s Source) isHistory(name string) bool {
	base, suffixed := strings.CutSuffix(name, historySuffix)
	return suffixed && slices.Contains(s.History, base)
}

// uncovered returns the end of a fault about a table that the source does not capture, or "" if it does.
func (s Source) uncovered(name string) string {
	if model.MatchTable(s.patterns(), name) || model.MatchTable(s.standIns(), name) {
		return ""
	}
	return table.Quote(name) + ", which tables does not cover" + fault.DidYouMean(name, s.patterns())
}

// IsPII reports whether any of some columns of a table is among a source's entries for pii.
func IsPII(entries []string, name string, columns []string) bool {
	return slices.ContainsFunc(columns, func(column string) bool {
		return slices.ContainsFunc(entries, func(entry string) bool { return strings.EqualFold(entry, name+"."+column) })
	})
}

// piiOf returns the columns of one of a source's tables that are tagged pii, or have the values of one that is.
func (p *Project) piiOf(s Source, name string) (columns []string) {
	for _, entry := range s.PII {
		if t, column := splitColumn(entry); t == name {
			columns = append(columns, column)
		}
	}
	// A MongoDB document holds the values of the other columns too.
	if len(columns) > 0 && (len(s.Fields) > 0 || isMongoURL(s.URL.Reveal())) && !slices.Contains(columns, "document") {
		columns = append(columns, "document")
	}
	t, _ := p.sourceTable(s, name)
	for i := 0; i < len(columns); i++ { // one may be generated from another
		for _, generated := range slices.Sorted(maps.Keys(t.Inputs)) {
			reads := slices.ContainsFunc(t.Inputs[generated], func(input string) bool { return strings.EqualFold(input, columns[i]) })
			if reads && !slices.Contains(columns, generated) {
				columns = append(columns, generated)
			}
		}
	}
	for _, column := range columns {
		columns = append(columns, companionsOf(column)...)
	}
	return columns
}

var numbered = regexp.MustCompile(`_\d+$`)

// companionsOf lists the names that a column's companion may have. Either may have got a number, for a name that was taken.
func companionsOf(column string) (names []string) {
	for _, stem := range slices.Compact([]string{column, numbered.ReplaceAllString(column, "")}) {
		names = append(names, stem+"_text", stem+"_text_2", stem+"_text_3")
	}
	return names
}

// formerColumns lists the columns that a history has and its table no longer does.
func formerColumns(history SourceTable, snapshot []SourceTable) []string {
	i := slices.IndexFunc(snapshot, func(t SourceTable) bool { return t.Name+historySuffix == history.Name })
	return slices.DeleteFunc(history.Schema.Names(), func(name string) bool {
		return i < 0 || snapshot[i].Schema.Index(name) >= 0 || slices.Contains([]string{"_op", "_committed_at", "_sequence"}, name)
	})
}

// sourceTable finds a table in a source's snapshot.
func (p *Project) sourceTable(source Source, name string) (SourceTable, bool) {
	for _, t := range p.Snapshots[source.Name] {
		if t.Name == name {
			return t, true
		}
	}
	return SourceTable{}, false
}
