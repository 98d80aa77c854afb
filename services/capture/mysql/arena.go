package mysql

import (
	"strings"

	"example.com/sluice/internal/table"
)

// arena hands out pieces of larger blocks, so that neither a value nor a row takes an allocation of its own.
type arena struct {
	texts  strings.Builder
	values []table.Value
	// scratch is where a value is spelt before it is kept.
	scratch []byte
}

const (
	blockBytes  = 32 << 10
	blockValues = 512
)

func (a *arena) text(data []byte) string {
	if len(data) > blockBytes/4 {
		a.values = nil // or the block would keep many large values alive
		return string(data)
	}
	if a.texts.Cap()-a.texts.Len() < len(data) {
		a.texts.Reset()
		a.texts.Grow(blockBytes)
	}
	start := a.texts.Len()
	a.texts.Write(data)
	return a.texts.String()[start:]
}

// spelt keeps a text that was appended to the empty scratch.
func (a *arena) spelt(data []byte) string {
	if cap(data) <= blockBytes {
		a.scratch = data[:0]
	}
	return a.text(data)
}

func (a *arena) row(columns int) table.Row {
	if len(a.values) < columns || a.values == nil {
		a.values = make([]table.Value, max(columns, blockValues))
	}
	row := a.values[:columns:columns]
	a.values = a.values[columns:]
	return row
}
