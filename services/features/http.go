package features

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/store"
)

// Route is the http.ServeMux pattern under which to mount a Service.
const Route = "POST /get-online-features"

// tablesAtOnce bounds the tables that one request reads at a time.
const tablesAtOnce = 8

// ServeHTTP answers Feast's request with Feast's reply, or with {"error": MESSAGE}.
func (s *Service) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	status := http.StatusOK
	reply, err := s.answer(req.Context(), http.MaxBytesReader(w, req.Body, MaxRequestBytes))
	if err != nil {
		status = http.StatusServiceUnavailable
		if refused, ok := errors.AsType[*RequestError](err); ok {
			status = refused.Status
		}
		reply, _ = json.Marshal(map[string]string{"error": err.Error()}) // strings always marshal
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
	w.WriteHeader(status)
	_, _ = w.Write(reply) // fails only if the caller has gone
}

func (s *Service) answer(ctx context.Context, body io.Reader) ([]byte, error) {
	text, err := io.ReadAll(body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the request is over the limit of %d MiB; split it", MaxRequestBytes>>20)
	}
	if err != nil {
		return nil, invalid("read the request: %v", err)
	}
	r, err := parseRequest(text)
	if err != nil {
		return nil, err
	}
	return withTables(ctx, s, func(ctx context.Context, tables []store.Table) ([]byte, error) {
		p, err := r.plan(tables)
		if err != nil {
			return nil, err
		}
		if err := s.lookUp(ctx, p.lookups); err != nil {
			return nil, err
		}
		return p.reply(), nil
	})
}

func (s *Service) lookUp(ctx context.Context, lookups []*lookup) error {
	var size atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(tablesAtOnce)
	for _, l := range lookups {
		group.Go(func() (err error) {
			l.entities, err = s.read(ctx, l.table, l.keys, &size)
			return err
		})
	}
	return group.Wait()
}
