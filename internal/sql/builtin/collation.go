package builtin

import (
	"encoding/hex"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// sortKeys returns what gives the key of a text under Unicode's root collation. A collator is for one goroutine.
func sortKeys(option collate.Option) func(string) string {
	type keyer struct {
		collator *collate.Collator
		buffer   collate.Buffer
	}
	pool := sync.Pool{New: func() any { return &keyer{collator: collate.New(language.Und, option)} }}
	return func(text string) string {
		k := pool.Get().(*keyer)
		defer pool.Put(k)
		k.buffer.Reset()
		return string(k.collator.KeyFromString(&k.buffer, norm.NFD.String(text)))
	}
}

var (
	// collationKey is that of und:ci: the weights of the letters, a separator, and the weights of their accents.
	collationKey = sortKeys(collate.IgnoreCase)
	letterKey    = sortKeys(collate.Loose)
)

var collatedComparisons = family{
	sql.OpCollationKey: total(func(a args) table.Value {
		return table.String(hex.EncodeToString([]byte(collationKey(a[0].Text()))))
	}),
	sql.Collated("greatest"): collatedExtreme(1),
	sql.Collated("least"):    collatedExtreme(-1),
	sql.Collated("nullif"): lenient(func(_ *Signature, a args) (table.Value, error) {
		if !a[1].IsNull() && collationKey(a[0].Text()) == collationKey(a[1].Text()) {
			return table.Null, nil
		}
		return a[0], nil
	}),
}

// collatedExtreme gives the first of the arguments that tie.
func collatedExtreme(direction int) definition {
	return total(func(a args) table.Value {
		best := a[0]
		for _, v := range a[1:] {
			if strings.Compare(collationKey(v.Text()), collationKey(best.Text())) == direction {
				best = v
			}
		}
		return best
	})
}

// weights are the two parts of a collation key. A character that the collation ignores has neither.
type weights struct{ letters, accents string }

func weigh(text string) weights {
	letters := letterKey(text)
	return weights{letters, collationKey(text)[len(letters)+separatorSize():]}
}

var separatorSize = sync.OnceValue(func() int { return len(collationKey("")) })

var asciiWeights = sync.OnceValue(func() (all [utf8.RuneSelf]weights) {
	for c := range all {
		all[c] = weigh(string(rune(c)))
	}
	return all
})

// grapheme is a character with the marks that follow it. No match begins or ends within one.
type grapheme struct {
	offset int
	weights
}

// collatedText is a text to search in. Its last grapheme is an empty one at its end.
type collatedText []grapheme

func splitGraphemes(text string) collatedText {
	var graphemes collatedText
	for offset, r := range text + " " {
		if offset == 0 || !unicode.In(r, unicode.Mn, unicode.Me) && norm.NFC.PropertiesString(string(r)).BoundaryBefore() {
			graphemes = append(graphemes, grapheme{offset: offset})
		}
	}
	ascii := asciiWeights()
	for i := range len(graphemes) - 1 {
		if part := text[graphemes[i].offset:graphemes[i+1].offset]; len(part) == 1 {
			graphemes[i].weights = ascii[part[0]%utf8.RuneSelf]
		} else {
			graphemes[i].weights = weigh(part)
		}
	}
	return graphemes
}

// weighSought is weigh by graphemes, as a text is searched.
func weighSought(text string) weights {
	var letters, accents strings.Builder
	for _, g := range splitGraphemes(text) {
		letters.WriteString(g.letters)
		accents.WriteString(g.accents)
	}
	return weights{letters.String(), accents.String()}
}

// match returns the end of the shortest run of graphemes from start that has the weights, or -1.
func (t collatedText) match(start int, sought weights) int {
	for ; sought != (weights{}); start++ {
		letters, sameLetters := strings.CutPrefix(sought.letters, t[start].letters)
		accents, sameAccents := strings.CutPrefix(sought.accents, t[start].accents)
		if !sameLetters || !sameAccents || start == len(t)-1 {
			return -1
		}
		sought = weights{letters, accents}
	}
	return start
}

func (t collatedText) ignored(i int) bool { return t[i].weights == weights{} }

// skipIgnored returns the first grapheme from i on that has weights, or else the last.
func (t collatedText) skipIgnored(i int) int {
	for i < len(t)-1 && t.ignored(i) {
		i++
	}
	return i
}
