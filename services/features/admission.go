package features

import (
	"context"
	"net/http"
	"sync/atomic"

	"example.com/sluice/internal/admission"
	"example.com/sluice/internal/table"
)

// What the parts of a request take in memory, in bytes.
const (
	// bodyFactor is for each byte of a body, which may be all keys of one digit.
	bodyFactor = 16
	// entityBytes is for an entity in one table, apart from its values.
	entityBytes = 256
	// replyCellBytes is for a value in a reply, apart from its text. gRPC's messages take the most.
	replyCellBytes = 2 * cellBytes
	// textFactor is for a byte of a value's text or items: one copy in the row, and two in a reply that grows.
	textFactor = 3
)

func (s *Service) admit(next http.Handler) http.Handler {
	return admission.Policy{Pool: s.memory, BodyFactor: bodyFactor, Timeout: Timeout}.Handler(next)
}

// reserve takes all that a plan needs for values of fixed size before any key is parsed,
// so that a refusal is cheap, and large requests do not each get a part and then all fail.
func (p *plan) reserve(ctx context.Context, entityColumns int) error {
	each := (len(p.features) + entityColumns) * replyCellBytes
	for _, l := range p.lookups {
		each += entityBytes + fixedSize(len(l.table.Features))
	}
	return admission.Reserve(ctx, int64(p.count)*int64(each))
}

func fixedSize(values int) int { return values * table.Null.Size() }

// charge adds an entity to the size of its request's rows, and reserves what plan.reserve could not know of.
func charge(ctx context.Context, e Entity, size *atomic.Int64) error {
	bytes := e.Values.Size() + e.Defaults.Size()
	if size.Add(int64(bytes)) > MaxReadBytes {
		return refuse(http.StatusRequestEntityTooLarge,
			"the rows asked for take over %d MiB, which is the limit; ask for fewer entities", MaxReadBytes>>20)
	}
	return admission.Reserve(ctx, textFactor*int64(bytes-fixedSize(len(e.Values)+len(e.Defaults))))
}
