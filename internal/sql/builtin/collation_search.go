package builtin

import (
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

var collatedSearches = family{
	sql.Collated("starts_with"): total(func(a args) table.Value {
		return table.Bool(collatedPattern{{text: weighSought(a[1].Text())}, {wildcard: '%'}}.MatchString(a[0].Text()))
	}),
	sql.Collated("ends_with"): total(func(a args) table.Value {
		return table.Bool(collatedPattern{{wildcard: '%'}, {text: weighSought(a[1].Text())}}.MatchString(a[0].Text()))
	}),
	sql.Collated("strpos"): strict(collatedPosition),
	sql.Collated("instr"):  strict(collatedPosition),
	sql.Collated("replace"): total(func(a args) table.Value {
		return table.String(strings.Join(collatedSplit(a[0].Text(), a[1].Text()), a[2].Text()))
	}),
	sql.Collated("split"): strict(func(s *Signature, a args) (table.Value, error) {
		delimiter := optional(a, 1, table.String(",")).Text()
		if delimiter == "" {
			return stringFunctions["split"].call(s, a)
		}
		return table.Array(sql.Each(collatedSplit(a[0].Text(), delimiter), table.String)...), nil
	}),
	sql.Collated("$like"):               like(collatedLike),
	sql.Collated("$like_any_array"):     quantified(collatedLike, true, true),
	sql.Collated("$not_like_any_array"): quantified(collatedLike, false, true),
	sql.Collated("$like_all_array"):     quantified(collatedLike, false, false),
	sql.Collated("$not_like_all_array"): quantified(collatedLike, true, false),
}

func collatedPosition(_ *Signature, a args) (table.Value, error) {
	text, sought := splitGraphemes(a[0].Text()), weighSought(a[1].Text())
	found := map[int]bool{}
	for i, g := range text {
		if (sought == weights{} || !text.ignored(i)) && text.match(i, sought) >= 0 {
			found[g.offset] = true
		}
	}
	return positionWhere(a, func(offset int) bool { return found[offset] })
}

func collatedSplit(text, delimiter string) []string {
	graphemes, sought := splitGraphemes(text), weighSought(delimiter)
	var parts []string
	start := 0
	for i := 0; i < len(graphemes) && sought != (weights{}); i++ {
		if graphemes.ignored(i) {
			continue
		}
		if end := graphemes.match(i, sought); end >= 0 {
			parts = append(parts, text[start:graphemes[i].offset])
			start, i = graphemes[end].offset, end-1
		}
	}
	return append(parts, text[start:])
}

// collatedPattern is a LIKE pattern.
type collatedPattern []patternPart

// patternPart is % or _, or else text.
type patternPart struct {
	wildcard rune
	text     weights
}

var collatedLike = cached(func(like string) (matcher, error) {
	var pattern collatedPattern
	err := scanLike(like,
		func(text string) { pattern = append(pattern, patternPart{text: weighSought(text)}) },
		func(wildcard rune) { pattern = append(pattern, patternPart{wildcard: wildcard}) })
	return pattern, err
})

// MatchString follows every place that the parts so far can reach, so its time is never exponential.
func (p collatedPattern) MatchString(subject string) bool {
	text := splitGraphemes(subject)
	last := len(text) - 1
	reached := make([]bool, len(text))
	reached[text.skipIgnored(0)] = true
	for _, part := range p {
		next := make([]bool, len(text))
		for i, here := range reached {
			switch {
			case part.wildcard == '%':
				next[i] = here || i > 0 && next[i-1]
			case !here:
			case part.wildcard == 0:
				if end := text.match(i, part.text); end >= 0 {
					next[text.skipIgnored(end)] = true
				}
			case i < last && !text.ignored(i):
				next[text.skipIgnored(i+1)] = true
			}
		}
		reached = next
	}
	return reached[last]
}
