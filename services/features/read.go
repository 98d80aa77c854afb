package features

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/store"
	"example.com/sluice/internal/table"
)

// Status says what became of an entity or a value, in Feast's words.
type Status string

// The statuses.
const (
	Present   Status = "PRESENT"
	NullValue Status = "NULL_VALUE" // of a value only
	NotFound  Status = "NOT_FOUND"
	Expired   Status = "OUTSIDE_MAX_AGE"
)

// Entity is what is served for one key.
type Entity struct {
	Key    table.Row
	Status Status
	// Values has one value for each of the table's features if Status is Present, and is nil otherwise.
	Values table.Row
	// Defaults has a value or NULL for each feature if Status is NotFound, the export has defaults, and it is within its ttl.
	Defaults table.Row
	// Lacking has the places of the features that were added after the row was written. It has no values for them.
	Lacking []int
	// Written is when the row last changed or was exported in full. It is zero if Status is NotFound.
	Written time.Time
}

// readKeys is how many rows are read before their size is checked.
const readKeys = 256

// rowID names a row as one definition reads it.
type rowID struct {
	table      string
	generation int64
	features   string
	key        string
}

// get shares its reads with the other requests for the same rows.
func (s *Service) get(ctx context.Context, t store.Table, keys []table.Row) ([]store.Entity, error) {
	ids, byID := make([]rowID, len(keys)), make(map[string]table.Row, len(keys))
	features := strings.Join(t.Features.Names(), ",")
	for i, key := range keys {
		ids[i] = rowID{t.Name, t.Generation, features, string(avro.EncodeKey(t.Key, key))}
		byID[ids[i].key] = key
	}
	entitiesAsked.WithLabelValues(t.Name).Add(float64(len(keys)))
	return s.rows.Get(ctx, ids, func(ctx context.Context, ids []rowID) ([]store.Entity, error) {
		keys := make([]table.Row, len(ids))
		for i, id := range ids {
			keys[i] = byID[id.key]
		}
		entitiesRead.WithLabelValues(t.Name).Add(float64(len(keys)))
		return s.store.Get(ctx, t, keys)
	})
}

// getOnlyRow is get for a table with no key. It reads once, so that all the entities get the same row.
func (s *Service) getOnlyRow(ctx context.Context, t store.Table, keys []table.Row) ([]store.Entity, error) {
	row, err := s.get(ctx, t, keys[:1])
	return slices.Repeat(row, len(keys)), err
}

// read looks keys up in one table, and adds the size of their rows to that of the request's others.
func (s *Service) read(ctx context.Context, t store.Table, defaults table.Row, keys []table.Row, size *atomic.Int64) ([]Entity, error) {
	expired, err := s.expired(ctx, t.Name)
	if err != nil {
		return nil, err
	}
	if expired { // an entity may have got a row since
		defaults = nil
	}
	get, step := s.get, readKeys
	if len(t.Key) == 0 {
		get, step = s.getOnlyRow, MaxEntities
	}
	entities := make([]Entity, 0, len(keys))
	for chunk := range slices.Chunk(keys, step) {
		rows, err := get(ctx, t, chunk)
		if err != nil {
			return nil, err
		}
		for i, row := range rows {
			e := Entity{Key: chunk[i], Status: Present, Values: row.Values, Written: time.UnixMicro(row.Stamp).UTC()}
			switch {
			case !row.Found():
				e = Entity{Key: e.Key, Status: NotFound, Defaults: defaults}
			case expired:
				e.Status, e.Values = Expired, nil
			default:
				e.Lacking = lacking(t, row)
			}
			if err := charge(ctx, e, size); err != nil {
				return nil, err
			}
			entities = append(entities, e)
		}
	}
	return entities, nil
}

func lacking(t store.Table, row store.Entity) (places []int) {
	if row.Stamp >= t.Generation {
		return nil
	}
	for i := range t.Features {
		if t.Lacks(row, i) {
			places = append(places, i)
		}
	}
	return places
}
