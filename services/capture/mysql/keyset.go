package mysql

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// keyset pages through a table in the order of its key's index. A cursor is a JSON array of the bytes that a query
// gives for the key's columns.
type keyset struct {
	parts []keysetPart
	// selected has the layout's fields, and then whatever else the cursor needs.
	selected []string
}

type keysetPart struct {
	keyPart
	form    form
	charset string
	// place is in selected.
	place int
}

func newKeyset(r *relation, l *layout) keyset {
	k := keyset{selected: l.selected()}
	for _, part := range r.key {
		place := l.shape.Schema.Index(part.column)
		p := keysetPart{keyPart: part, form: l.fields[place].form, charset: r.columns[place].charset, place: place}
		switch p.form {
		case formEnum, formSet: // they sort by their numbers
			p.place, k.selected = len(k.selected), append(k.selected, "CAST("+quote(part.column)+" AS UNSIGNED)")
		case formUUID, formInet:
			p.place, k.selected = len(k.selected), append(k.selected, quote(part.column))
		}
		k.parts = append(k.parts, p)
	}
	return k
}

func (k keyset) order() string {
	terms := make([]string, len(k.parts))
	for i, p := range k.parts {
		if terms[i] = quote(p.column); p.descending {
			terms[i] += " DESC"
		}
	}
	return strings.Join(terms, ", ")
}

func (k keyset) cursor(row []byte) string {
	all, r := make([][]byte, len(k.selected)), reader{data: row}
	for i := range all {
		all[i], _ = r.textField()
	}
	values := make([][]byte, len(k.parts))
	for i, p := range k.parts {
		values[i] = all[p.place]
	}
	cursor, _ := json.Marshal(values) // bytes always marshal
	return string(cursor)
}

// literals returns a cursor's values as SQL that compares with their columns as those sort.
func (k keyset) literals(cursor string) ([]string, error) {
	var values [][]byte
	valid := json.Unmarshal([]byte(cursor), &values) == nil && len(values) == len(k.parts)
	literals := make([]string, len(values))
	for i := 0; valid && i < len(values); i++ {
		switch p := k.parts[i]; p.form {
		case formText:
			literals[i] = fmt.Sprintf("_%s X'%x'", p.charset, values[i])
		case formBytes:
			literals[i] = fmt.Sprintf("_binary X'%x'", values[i])
		case formDate, formDatetime, formTimestamp, formTime, formUUID, formInet:
			literals[i] = literal(string(values[i]))
		default:
			literals[i], valid = string(values[i]), len(values[i]) > 0 && len(bytes.Trim(values[i], "0123456789+-.e")) == 0
			if (p.form == formFloat || p.form == formDouble) && !slices.Contains(values[i], 'e') {
				literals[i] += "e0"
			}
		}
	}
	if !valid {
		return nil, fmt.Errorf("%q is not a cursor of the key (%s)", cursor, k.order())
	}
	return literals, nil
}

// after returns the condition for the rows that follow a cursor. It is spelt out, since the servers do not use an
// index to compare two lists.
func (k keyset) after(cursor string) (string, error) {
	if cursor == "" {
		return "TRUE", nil
	}
	literals, err := k.literals(cursor)
	var choices []string
	equal := ""
	for i, value := range literals {
		name, operator := quote(k.parts[i].column), " > "
		if k.parts[i].descending {
			operator = " < "
		}
		choices, equal = append(choices, equal+name+operator+value), equal+name+" = "+value+" AND "
	}
	return strings.Join(choices, " OR "), err
}

// at returns the condition for the rows at some cursors.
func (k keyset) at(cursors []string) (string, error) {
	choices := make([]string, len(cursors))
	for i, cursor := range cursors {
		terms, err := k.literals(cursor)
		if err != nil {
			return "", err
		}
		for j, value := range terms {
			terms[j] = quote(k.parts[j].column) + " = " + value
		}
		choices[i] = strings.Join(terms, " AND ")
	}
	return strings.Join(choices, " OR "), nil
}
