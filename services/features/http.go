package features

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/admission"
	"example.com/sluice/internal/coalesce"
	"example.com/sluice/internal/table"
)

// Route is the http.ServeMux pattern under which to mount a Service.
const Route = "POST /get-online-features"

// tablesAtOnce bounds the tables that one request reads at a time.
const tablesAtOnce = 8

// ServeHTTP answers Feast's request with Feast's reply, or with {"error": MESSAGE}.
func (s *Service) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	s.admit(http.HandlerFunc(s.serveFeast)).ServeHTTP(w, req)
}

func (s *Service) serveFeast(w http.ResponseWriter, req *http.Request) {
	status := http.StatusOK
	reply, err := s.answerFeast(req.Context(), req.URL.Query().Get("timeout"), http.MaxBytesReader(w, req.Body, MaxRequestBytes))
	if err != nil {
		status = statusOf(err)
		reply, _ = json.Marshal(map[string]string{"error": err.Error()}) // strings always marshal
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
	w.WriteHeader(status)
	_, _ = w.Write(reply) // fails only if the caller has gone
}

func statusOf(err error) int {
	switch refused, ok := errors.AsType[*RequestError](err); {
	case ok:
		return refused.Status
	case errors.Is(err, coalesce.ErrBusy), errors.Is(err, admission.ErrBusy):
		return http.StatusTooManyRequests
	case errors.Is(err, context.DeadlineExceeded):
		return http.StatusGatewayTimeout
	default:
		return http.StatusServiceUnavailable
	}
}

func (s *Service) answerFeast(ctx context.Context, timeout string, body io.Reader) ([]byte, error) {
	if timeout != "" {
		patience, err := time.ParseDuration(timeout)
		if err != nil || patience <= 0 {
			return nil, invalid("timeout is %s; write a duration such as 50ms", table.Quote(timeout))
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	text, err := io.ReadAll(body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the request is over the limit of %d MiB; split it", MaxRequestBytes>>20)
	}
	if errors.Is(err, admission.ErrBusy) {
		return nil, admission.ErrBusy
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, refuse(http.StatusRequestTimeout, "the request did not arrive within %v", Timeout)
	}
	if err != nil {
		return nil, invalid("read the request: %v", err)
	}
	r, err := parseRequest(text)
	if err != nil {
		return nil, err
	}
	p, err := s.answer(ctx, r)
	if err != nil {
		return nil, err
	}
	return p.reply(), nil
}

// answer returns a plan whose lookups are done.
func (s *Service) answer(ctx context.Context, r request) (*plan, error) {
	return withTables(ctx, s, func(ctx context.Context, tables catalog) (*plan, error) {
		p, err := r.plan(ctx, tables)
		if err != nil {
			return nil, err
		}
		return p, s.lookUp(ctx, p.lookups)
	})
}

func (s *Service) lookUp(ctx context.Context, lookups []*lookup) error {
	var size atomic.Int64
	read := func(ctx context.Context, l *lookup) (err error) {
		l.entities, err = s.read(ctx, l.table, l.defaults, l.keys, &size)
		return err
	}
	if len(lookups) == 1 {
		return read(ctx, lookups[0])
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(tablesAtOnce)
	for _, l := range lookups {
		group.Go(func() error { return read(ctx, l) })
	}
	return group.Wait()
}
