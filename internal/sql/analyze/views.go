package analyze

import (
	"errors"
	"slices"
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// Unfold implements sql.Analyzer. Each view becomes a WITH query, so one that is read by several paths is there once.
func (a *Analyzer) Unfold(q *sql.Query, views func(table.Name) *sql.Query, env sql.Env) (_ *sql.Query, err error) {
	u := unfolder{views: views, added: map[table.Name]bool{}}
	text := u.rewrite(q)
	if len(u.entries) == 0 {
		return q, nil
	}
	defer a.lock("")()
	defer catch(&err)
	unfolded, err := a.analyzeText(prependWith(strings.Join(u.entries, ",\n"), text), env)
	if located, ok := errors.AsType[*sql.Error](err); ok && located.Untyped != nil {
		return located.Untyped.Typed(q.Schema), nil
	} else if err != nil {
		return nil, errorAt(q.Text, 0, "with its views written out, "+messageOf(err))
	}
	return unfolded, nil
}

type unfolder struct {
	views func(table.Name) *sql.Query
	// entries are those of the WITH clause, each after the ones that it reads.
	entries []string
	added   map[table.Name]bool
}

// rewrite returns a query's text with the names of WITH queries in place of its views'.
func (u *unfolder) rewrite(q *sql.Query) string {
	var text strings.Builder
	done := 0
	for _, ref := range q.Refs {
		view := u.views(ref.Name)
		if view == nil {
			continue
		}
		name := sql.Ident(table.HiddenPrefix + strings.ReplaceAll(ref.Name.String(), ".", "__"))
		if !u.added[ref.Name] {
			u.added[ref.Name] = true
			entry := name + " AS (\n" + u.rewrite(view) + "\n)"
			u.entries = append(u.entries, entry)
		}
		text.WriteString(q.Text[done:ref.Span.Start] + " " + name + " ")
		if done = ref.Span.End; ref.Alias != "" {
			text.WriteString("AS " + sql.Ident(ref.Alias) + " ")
		}
	}
	return text.String() + q.Text[done:q.Layout.End]
}

// prependWith gives a query some WITH queries before its own.
func prependWith(entries, text string) string {
	code := slices.DeleteFunc(tokenize(text), token.isComment)
	is := func(i int, keyword string) bool {
		return i < len(code) && strings.EqualFold(text[code[i].Start:code[i].End], keyword)
	}
	switch {
	case !is(0, "WITH"):
		return "WITH " + entries + "\n" + text
	case is(1, "RECURSIVE"):
		return text[:code[1].End] + " " + entries + "," + text[code[1].End:]
	default:
		return text[:code[0].End] + " " + entries + "," + text[code[0].End:]
	}
}
