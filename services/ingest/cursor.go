package ingest

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"example.com/sluice/internal/table"
)

// A cursor is the topic's id and the next offset of each partition, joined by dots.

func (t *tail) cursor() string {
	var text strings.Builder
	text.WriteString(t.extent.ID)
	for _, offset := range t.extent.Start {
		fmt.Fprintf(&text, ".%d", offset)
	}
	return text.String()
}

// resume moves the start to a cursor. A partition that was added since is read from its beginning.
func (t *tail) resume(cursor string) error {
	parts := strings.Split(cursor, ".")
	if parts[0] != t.extent.ID || len(parts)-1 > len(t.extent.Start) {
		return refuse(http.StatusGone, "the cursor is of another topic, or the topic was created anew; start again without it")
	}
	for partition, part := range parts[1:] {
		offset, err := strconv.ParseInt(part, 10, 64)
		if err != nil {
			return refuse(http.StatusBadRequest, "%s is not a cursor that a tail gave", table.Quote(cursor))
		}
		if offset < t.extent.Start[partition] || offset > t.extent.End[partition] {
			return refuse(http.StatusGone, "partition %d does not hold the cursor's offset %d, which may have expired; start again without it", partition, offset)
		}
		t.extent.Start[partition] = offset
	}
	return nil
}
