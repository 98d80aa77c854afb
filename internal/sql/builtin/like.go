package builtin

import (
	"errors"
	"regexp"
	"strings"

	"example.com/sluice/internal/table"
)

var likeFunctions = family{
	"$like":               like(plainLike),
	"$like_any_array":     quantified(plainLike, true, true),
	"$not_like_any_array": quantified(plainLike, false, true),
	"$like_all_array":     quantified(plainLike, false, false),
	"$not_like_all_array": quantified(plainLike, true, false),
}

// matcher is a compiled LIKE pattern.
type matcher interface{ MatchString(text string) bool }

// scanLike hands on a pattern's runs of text, without their escapes, and its wildcards.
func scanLike(pattern string, text func(string), wildcard func(rune)) error {
	var run strings.Builder
	escaped := false
	for _, r := range pattern {
		switch {
		case escaped || !strings.ContainsRune(`\%_`, r):
			run.WriteRune(r)
		case r != '\\':
			text(run.String())
			run.Reset()
			wildcard(r)
		}
		escaped = !escaped && r == '\\'
	}
	if escaped {
		return errors.New("a LIKE pattern must not end with a backslash")
	}
	text(run.String())
	return nil
}

var plainLike = cached(func(like string) (matcher, error) {
	var pattern strings.Builder
	wildcards := map[rune]string{'%': ".*", '_': "."}
	err := scanLike(like,
		func(text string) { pattern.WriteString(regexp.QuoteMeta(text)) },
		func(wildcard rune) { pattern.WriteString(wildcards[wildcard]) })
	if err != nil {
		return nil, err
	}
	return regexp.Compile("(?s)^" + pattern.String() + "$")
})

func like(compile func(string) (matcher, error)) definition {
	return textual(func(_ *Signature, a args) (table.Value, error) {
		pattern, err := compile(a[1].Text())
		if err != nil {
			return table.Null, err
		}
		return table.Bool(pattern.MatchString(a[0].Text())), nil
	})
}

// quantified defines LIKE ANY and its kin: the first pattern whose match is as given decides the result.
func quantified(compile func(string) (matcher, error), match, result bool) definition {
	return lenient(func(_ *Signature, a args) (table.Value, error) {
		text, otherwise := bytesAsCharacters(a[0]), table.Bool(!result)
		for _, like := range bytesAsCharacters(a[1]).Items() {
			if like.IsNull() || text.IsNull() {
				otherwise = table.Null
				continue
			}
			pattern, err := compile(like.Text())
			if err != nil || pattern.MatchString(text.Text()) == match {
				return table.Bool(result), err
			}
		}
		return otherwise, nil
	})
}
