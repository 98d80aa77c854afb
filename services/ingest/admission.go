package ingest

import (
	"io"
	"net/http"

	"example.com/sluice/internal/admission"
)

// A request holds one batch of records and one row at a time, however long it is.
const (
	// batchFactor is the memory for each byte of a request's text, up to batchBytes: in the spool, as records, and in Kafka's client.
	batchFactor = 4
	// rowFactor is the memory for each byte of its longest row, which is scanned, parsed and encoded.
	rowFactor = 8
)

// meter grows a request's lease as its text is read, and fails the reading once that is refused.
type meter struct {
	text  io.Reader
	lease *admission.Lease
	// row counts the bytes since the last row ended.
	total, row, longestRow, reserved int64
	refusal                          error
}

func (m *meter) Read(into []byte) (int, error) {
	if m.refusal != nil {
		return 0, m.refusal
	}
	n, err := m.text.Read(into)
	m.total += int64(n)
	m.row += int64(n)
	m.longestRow = max(m.longestRow, m.row)
	needed := batchFactor*min(m.total, batchBytes) + rowFactor*m.longestRow
	if busy := m.lease.Grow(needed - m.reserved); busy != nil {
		m.refusal = refuse(http.StatusTooManyRequests, "%v", busy)
		return 0, m.refusal
	}
	m.reserved = needed
	return n, err
}

func (m *meter) endRow() { m.row = 0 }
