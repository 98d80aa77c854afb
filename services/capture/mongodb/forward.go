package mongodb

import (
	"context"

	"example.com/sluice/internal/change"
	"example.com/sluice/services/capture"
)

// sender is the part of a stream that makes capture's events.
type sender struct {
	events      chan<- capture.Event
	transaction *capture.Transaction
	shapes      map[string]*shape
	convert     converter
	// existing lists the collections as of some time after the present batch came. It is nil until it is needed.
	existing map[string]collection
}

// shape is that of the last collection to have a name. A new one makes capture describe the collections before its
// next cut, and so find what was created, dropped or renamed.
type shape struct {
	capture.Shape
	collectionID string
}

func (s *sender) send(ctx context.Context, e capture.Event) error {
	select {
	case s.events <- e:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// forward sends what an event of the open entry means for the tables, if anything.
func (st *stream) forward(ctx context.Context, e *event) error {
	var out capture.Event
	switch op, isRow := rowOps[e.operation]; {
	case isRow:
		if out = e.rowChange(op, st.config.Fields[e.collection], &st.convert); out.Fault != nil {
			if replaced, err := st.replaced(ctx, e); err != nil || replaced {
				return err
			}
		}
	case e.operation == "drop" || e.operation == "rename":
		if _, watched := (*st.list)[e.to]; watched {
			st.mu.Lock()
			st.renamedAt[e.to] = e.entry.position()
			st.mu.Unlock()
		}
		delete(st.shapes, e.collection)
		defer delete(st.shapes, e.collection)
		out.Op = change.Truncate
	default:
		return nil
	}
	known := st.shapes[e.collection]
	if known == nil || known.collectionID != e.collectionID {
		known = &shape{capture.Shape{Name: st.tableName(e.collection), Schema: schemaOf(st.config.Fields[e.collection])}, e.collectionID}
		st.shapes[e.collection] = known
	}
	out.Shape, out.Transaction = &known.Shape, st.transaction
	return st.send(ctx, out)
}

// replaced reports whether an event's collection is not the one that is watched under its name, or no longer exists.
// Such a collection may never have had post-images, or have lost them. That is no fault, since its table is
// emptied or read again anyway.
func (st *stream) replaced(ctx context.Context, e *event) (_ bool, err error) {
	if (*st.list)[e.collection] != e.collectionID {
		return true, nil
	}
	if st.existing == nil {
		if st.existing, err = st.collections(ctx); err != nil {
			return false, err
		}
	}
	return st.existing[e.collection].id() != e.collectionID, nil
}
