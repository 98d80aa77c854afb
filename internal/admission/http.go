package admission

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"connectrpc.com/connect"
)

// Policy admits the requests of an API whose bodies and replies are held in memory.
type Policy struct {
	Pool *Pool
	// BodyFactor is how much memory a byte of a body may take once it is parsed.
	BodyFactor int64
	// Timeout is how long a client has to send its body, and again to take the reply.
	Timeout time.Duration
}

// Handler gives each request a lease until its reply is written. A body is charged as it arrives, so a client holds nothing
// for bytes that it only announces. Reading it may fail with ErrBusy or os.ErrDeadlineExceeded, inside a *connect.Error.
func (p Policy) Handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lease := p.Pool.Lease()
		defer lease.Release()
		control := http.NewResponseController(w)
		_ = control.SetReadDeadline(time.Now().Add(p.Timeout)) // fails only where there is no connection
		r = r.WithContext(context.WithValue(r.Context(), leaseKey{}, lease))
		r.Body = &body{ReadCloser: r.Body, policy: p, lease: lease}
		next.ServeHTTP(&reply{ResponseWriter: w, control: control, timeout: p.Timeout}, r)
	})
}

type body struct {
	io.ReadCloser
	policy Policy
	lease  *Lease
}

func (b *body) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		late := fmt.Errorf("the request did not arrive within %v: %w", b.policy.Timeout, os.ErrDeadlineExceeded)
		return n, connect.NewError(connect.CodeDeadlineExceeded, late)
	}
	if busy := b.lease.Grow(int64(n) * b.policy.BodyFactor); busy != nil {
		return 0, connect.NewError(connect.CodeResourceExhausted, busy)
	}
	return n, err
}

// reply sets the write deadline when the reply begins, so that the time taken to compute it does not count.
type reply struct {
	http.ResponseWriter
	control *http.ResponseController
	timeout time.Duration
	begun   bool
}

func (r *reply) Write(data []byte) (int, error) {
	if !r.begun {
		r.begun = true
		_ = r.control.SetWriteDeadline(time.Now().Add(r.timeout)) // fails only where there is no connection
	}
	return r.ResponseWriter.Write(data)
}

// Unwrap is for http.ResponseController, and Flush for Connect, which does not use that.
func (r *reply) Unwrap() http.ResponseWriter { return r.ResponseWriter }
func (r *reply) Flush()                      { _ = r.control.Flush() }
