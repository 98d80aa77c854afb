package load

import (
	"errors"
	"fmt"

	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// hold is a fault in one source table that waiting will not mend. It holds the whole source at its last
// good cut, until a new snapshot of the table makes the faulty records needless.
type hold struct {
	table table.Name
	cause error
	// remedy is what to do before the snapshot, if anything.
	remedy string
}

func (h *hold) Error() string {
	return fmt.Sprintf("table %s: %v; the source is held at its last good cut: %srun `sluice snapshot %[1]s`; or go on without the table by `sluice detach %[1]s`",
		h.table, h.cause, h.remedy)
}

func (h *hold) Unwrap() error { return h.cause }

// asHold tells a table's lasting faults from outages, for which it returns nil.
func asHold(name table.Name, err error) *hold {
	if h, ok := errors.AsType[*hold](err); ok {
		h.table = name
		return h
	}
	_, gap := errors.AsType[*kafka.GapError](err)
	if gap || errors.Is(err, kafka.ErrNoTopic) || errors.Is(err, avro.ErrUndecodable) || errors.Is(err, avro.ErrNoSchema) ||
		errors.Is(err, warehouse.ErrIncompatible) {
		return &hold{table: name, cause: err}
	}
	return nil
}
