// Package features reads the serving store for online models and for people. It needs nothing but
// that store, so it goes on answering while Kafka or the warehouse is down.
//
// Rows are never cached, though requests share reads. One table's values for one entity all come from one version of its model.
package features

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"example.com/sluice/internal/admission"
	"example.com/sluice/internal/coalesce"
	"example.com/sluice/internal/store"
	"example.com/sluice/internal/table"
)

// The limits on one request.
const (
	MaxRequestBytes = 4 << 20
	MaxEntities     = 10_000
	MaxFeatures     = 2_000
	// MaxValues bounds entities times features.
	MaxValues = 1_000_000
	// MaxReadBytes bounds the memory that the rows take once read.
	MaxReadBytes = 256 << 20
	// Timeout bounds each of a request's arrival, the reading of its rows, and the sending of its reply.
	Timeout = 30 * time.Second
	// MaxWaiting bounds the requests that wait for the store at once, and also their reads of rows.
	MaxWaiting = 20_000
)

// Store is the part of store.Features that serving needs.
type Store interface {
	Tables(ctx context.Context) ([]store.Table, error)
	Checkpoints(ctx context.Context, export string) ([]store.Checkpoint, error)
	Get(ctx context.Context, t store.Table, keys []table.Row) ([]store.Entity, error)
}

// Config is what the service runs on.
type Config struct {
	Store Store
	// Exports says what may be served, at each request. If it is nil, that is all that the store has.
	Exports func(context.Context) (*Exports, error)
	// Memory admits requests. If it is nil, all are.
	Memory *admission.Pool
	// Now is time.Now if nil.
	Now func() time.Time
}

// Service answers requests. It is safe for concurrent use, and has no work of its own to start or stop.
type Service struct {
	store       Store
	memory      *admission.Pool
	now         func() time.Time
	exports     func(context.Context) (*Exports, error)
	definitions *cache[catalog]
	expiries    expiries
	rows        *coalesce.Group[rowID, store.Entity]
	waiting     atomic.Int64
}

// New returns a service. It reads nothing yet.
func New(cfg Config) *Service {
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	if cfg.Exports == nil {
		cfg.Exports = func(context.Context) (*Exports, error) { return nil, nil }
	}
	s := &Service{
		store: cfg.Store, memory: cfg.Memory, now: cfg.Now, exports: cfg.Exports,
		rows:     coalesce.New[rowID, store.Entity](MaxWaiting),
		expiries: expiries{byTable: map[string]*cache[time.Time]{}},
	}
	s.definitions = newCache(cfg.Now, s.loadCatalog)
	return s
}

// RequestError is a request that cannot succeed as it stands. Any other error is the store's.
type RequestError struct {
	// Status is the HTTP status.
	Status  int
	Message string
}

func (e *RequestError) Error() string { return e.Message }

func refuse(status int, format string, args ...any) error {
	return &RequestError{Status: status, Message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error { return refuse(http.StatusBadRequest, format, args...) }

func tooMany(what string, count, limit int) error {
	return refuse(http.StatusRequestEntityTooLarge, "the request has %d %s, and the limit is %d; split it", count, what, limit)
}

// withTables calls do with the store's definitions. They may be out of date, which shows as an error
// of any kind, so after one it looks for newer ones and tries again.
func withTables[T any](ctx context.Context, s *Service, do func(context.Context, catalog) (T, error)) (result T, err error) {
	defer s.waiting.Add(-1)
	if s.waiting.Add(1) > MaxWaiting {
		return result, coalesce.ErrBusy
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	tables, err := s.recentCatalog(ctx)
	if err != nil {
		return result, err
	}
	for {
		if result, err = do(ctx, tables); err == nil || ctx.Err() != nil || errors.Is(err, admission.ErrBusy) {
			return result, err
		}
		newer, loadErr := s.definitions.fresh(ctx)
		if _, refused := errors.AsType[*RequestError](err); refused && loadErr != nil {
			return result, loadErr
		}
		if loadErr != nil || tables.equal(newer) {
			return result, err
		}
		tables = newer
	}
}
