package capture

import (
	"cmp"
	"slices"
	"strings"

	"example.com/sluice/internal/event"
	"example.com/sluice/internal/table"
)

// widening turns rows of one shape into rows with companions. It is for one goroutine.
type widening struct {
	from, to *Shape
	key      []string
	hidden   func(TableName, string) bool
	// companion gives the place of each column's companion, or 0.
	companion []int
	// keyCompanions has the places of the key's. They are part of the key, since nearest values do not tell rows apart.
	keyCompanions []int
	// documents has the places of the columns whose values are given to nearest.
	documents []int
	nearest   func(table.Value) (table.Value, bool)
	// lacking names the companions that rows have needed and not had. Those rows are of no use.
	lacking   []string
	additions int64
}

// widen puts those companions that a shape's columns can have after all others.
func (e *exactor) widen(from *Shape, key, companions []string) *widening {
	w := &widening{from: from, to: from, key: key, nearest: e.nearest, companion: make([]int, len(from.Schema))}
	w.hidden = e.rules.forTable(from.Name, w.to.Inputs).hides
	for i, c := range from.Schema {
		if e.nearest != nil && holdsJSON(c.Type) && !w.hidden(from.Name, c.Name) {
			w.documents = append(w.documents, i)
		}
	}
	if !slices.ContainsFunc(companions, func(name string) bool { return strings.Contains(name, companionSuffix) }) {
		return w
	}
	for i, c := range from.Schema {
		if name := event.CompanionName(from.Schema, c.Name); slices.Contains(companions, name) && !w.hidden(from.Name, c.Name) {
			if w.companion[i] = len(w.to.Schema); slices.Contains(key, c.Name) {
				w.keyCompanions = append(w.keyCompanions, w.companion[i])
			}
			wider := append(slices.Clip(w.to.Schema), table.Column{Name: name, Type: table.Of(table.KindString)})
			w.to = &Shape{Name: from.Name, Schema: wider, Inputs: w.to.Inputs}
		}
	}
	return w
}

// row leaves the row that it is given as it is, and returns nil for nil.
func (w *widening) row(row table.Row) (_ table.Row, inexact bool) {
	row = w.admit(row)
	first := slices.IndexFunc(row, isInexact)
	if row == nil || first < 0 && w.to == w.from {
		return row, false
	}
	wide := make(table.Row, len(w.to.Schema))
	copy(wide, row)
	for _, place := range w.keyCompanions {
		wide[place] = table.String("")
	}
	for i := first; i >= 0 && i < len(row); i++ {
		if !isInexact(row[i]) {
			continue
		}
		nearest, text := row[i].Items()[0], row[i].Items()[1]
		switch c := w.from.Schema[i]; {
		case w.hidden(w.from.Name, c.Name):
			wide[i] = text
		case w.companion[i] != 0:
			if nearest.IsNull() && slices.Contains(w.key, c.Name) {
				nearest = keyFiller(c.Type.Kind)
			}
			wide[i], wide[w.companion[i]], inexact = nearest, text, true
		case !slices.Contains(w.lacking, event.CompanionName(w.from.Schema, c.Name)):
			w.lacking = append(w.lacking, event.CompanionName(w.from.Schema, c.Name))
		}
	}
	return wide, inexact
}

// admit makes [Inexact] values of those that only the warehouse refuses.
func (w *widening) admit(row table.Row) table.Row {
	for _, i := range w.documents {
		if row == nil || row[i].IsNull() {
			continue
		}
		value, text := row[i], ""
		if isInexact(value) {
			value, text = value.Items()[0], value.Items()[1].Text()
		}
		if nearest, exact := w.nearest(value); !exact {
			row = slices.Clone(row)
			row[i] = Inexact(nearest, cmp.Or(text, value.String()))
		}
	}
	return row
}

func holdsJSON(t table.Type) bool {
	return t.Kind == table.KindJSON || t.Kind == table.KindArray && t.Elem.Kind == table.KindJSON
}
