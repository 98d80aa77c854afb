package mysql

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/sluice/services/capture"
)

// watch is what the stream knows of a captured table.
type watch struct {
	// shape is for an event that has no columns of its own.
	shape  *capture.Shape
	key    []string
	period period
	// cascades is as in [storage].
	cascades uint32
}

// Watch alters nothing, since the log has every table. It tells the stream which to decode.
func (s *source) Watch(_ context.Context, tables []capture.TableName) (bool, error) {
	earlier, watched := *s.watched.Load(), make(map[string]*watch, len(tables))
	for _, name := range tables {
		r, folded := s.described[name.Table], s.server.fold(name.Table)
		if r == nil {
			return false, fmt.Errorf("table %s has not been described", name)
		}
		w := &watch{shape: s.layoutOf(r).shape, key: r.keyNames(), period: r.period(), cascades: s.ancestry.digest(s.server.id(r.database, r.name))}
		if was := earlier[folded]; was != nil && was.equal(w) {
			w = was
		}
		watched[folded] = w
	}
	s.watched.Store(&watched)
	s.notes.watch(watched, s.noted)
	if !maps.Equal(earlier, watched) {
		s.relink.Store(true)
	}
	return false, nil
}

func (w *watch) equal(other *watch) bool {
	return w.shape.Name == other.shape.Name && w.shape.Schema.Equal(other.shape.Schema) && slices.Equal(w.key, other.key) &&
		w.period == other.period && w.cascades == other.cascades && maps.EqualFunc(w.shape.Inputs, other.shape.Inputs, slices.Equal)
}

func (s *source) isOurs(database []byte) bool {
	return string(database) == s.address.database || s.server.foldsNames && strings.EqualFold(string(database), s.address.database)
}

// watchOf returns nil unless a table is watched.
func (s *source) watchOf(id tableID) *watch {
	if id.database != s.server.fold(s.address.database) {
		return nil
	}
	return (*s.watched.Load())[id.table]
}
