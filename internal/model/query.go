package model

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/sql"
)

// parse outlines the unit's query, and reports whether it could.
func (c *compiler) parse(u *unit) (ok bool) {
	if u.Broken && u.Query == "" {
		return false
	}
	u.outline, ok = c.outline(u, "query", u.Query)
	return ok
}

// outline parses the SQL at a path of the unit's file.
func (c *compiler) outline(u *unit, path, text string) (sql.Outline, bool) {
	outline, err := c.analyzer.Outline(text)
	if spelling := u.Origin.Texts[path]; spelling != nil && (strings.Contains(text, "--") || strings.Contains(text, "#")) {
		if offset, found := c.stretchedComment(text, spelling.Unfolded(), outline); found {
			u.faults.Addf(spelling.At(offset), "YAML joins the next line to this comment, which hides that line from the query; "+
				"write the SQL as a block with | (not > or quotes), or use /* */")
			return outline, false
		}
	}
	if err != nil {
		u.sqlFault(path, err)
	}
	outline.Params = slices.DeleteFunc(outline.Params, func(name string) bool { return c.library.Vars[name] != "" })
	return outline, err == nil
}

// stretchedComment finds a comment that swallows SQL because YAML folded the line break after it.
// It looks at the lines as the user wrote them, since what is left after folding often does not parse.
func (c *compiler) stretchedComment(text, unfolded string, folded sql.Outline) (offset int, found bool) {
	if unfolded == text {
		return 0, false
	}
	comments := folded.LineComments
	if meant, err := c.analyzer.Outline(unfolded); err == nil {
		if meant.Canonical == folded.Canonical {
			return 0, false
		}
		comments = meant.LineComments
	}
	for _, start := range comments {
		if end := strings.IndexByte(unfolded[start:], '\n'); end >= 0 && text[start+end] != '\n' {
			return start, true
		}
	}
	return 0, false
}

// analyze resolves the SQL at a path of the unit's file, or reports why it cannot and returns nil.
func (c *compiler) analyze(u *unit, path, text string) *sql.Query {
	query, err := c.analyzer.Analyze(text, c.env())
	if err != nil {
		u.sqlFault(path, err)
		return nil
	}
	return query
}

func (c *compiler) env() sql.Env {
	return sql.Env{Tables: c.graph, Params: windowParams, Library: c.library}
}

// canonical is the form of a unit's query that its fingerprint is taken of. It follows the views, functions and vars too.
func (c *compiler) canonical(u *unit, query *sql.Query) string {
	if query.Text == u.Query {
		return u.outline.Canonical
	}
	outline, _ := c.analyzer.Outline(query.Text) // it has been analysed
	return outline.Canonical
}

func (u *unit) sqlFault(path string, err error) {
	if located, ok := errors.AsType[*sql.Error](err); ok {
		u.faults.Addf(u.Origin.Within(path, located.Offset), "%s", located.Message)
	} else {
		u.faults.Addf(u.Origin.At(path), "%v", err)
	}
}

// checkParams reports whether the query uses only the parameters that models have.
func (c *compiler) checkParams(u *unit) bool {
	ok := true
	for _, name := range u.outline.Params {
		if _, known := windowParams[name]; !known {
			known := slices.AppendSeq([]string{WindowStart, WindowEnd}, maps.Keys(c.library.Vars))
			slices.Sort(known[2:])
			u.faults.Addf(u.paramAt("query", u.Query, name), "parameter @%s not found%s", name,
				fault.Hint("@"+name, sql.Each(known, func(name string) string { return "@" + name })))
			ok = false
		}
	}
	return ok
}

// paramAt points at the first text that spells the parameter, which is near enough for a message.
func (u *unit) paramAt(path, text, name string) fault.Position {
	for offset, r := range text {
		if rest := text[offset+1:]; r == '@' && len(rest) >= len(name) && strings.EqualFold(rest[:len(name)], name) {
			return u.Origin.Within(path, offset)
		}
	}
	return u.Origin.At(path)
}

func (u *unit) windowed() bool {
	return slices.Contains(u.outline.Params, WindowStart) || slices.Contains(u.outline.Params, WindowEnd)
}
