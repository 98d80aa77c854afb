package admission

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"
)

func TestPool(t *testing.T) {
	const size = 16 << 20
	p := NewPool(size)
	huge, large, small := p.Lease(), p.Lease(), p.Lease()
	for i, step := range []struct {
		lease *Lease
		bytes int64
		want  error
	}{
		{huge, 10 * size, nil},
		{large, size / 2, ErrBusy},
		{large, size / 4, nil},
		{large, 1, ErrBusy},
		{small, smallBytes, nil},
		{small, 1, ErrBusy},
		{p.Lease(), smallBytes, nil},
		{p.Lease(), smallBytes, nil},
		{p.Lease(), smallBytes, nil},
		{p.Lease(), 1, ErrBusy},
	} {
		if err := step.lease.Grow(step.bytes); !errors.Is(err, step.want) {
			t.Fatalf("step %d gave %v, want %v", i, err, step.want)
		}
	}
	huge.Release()
	if err := large.Grow(size / 4); err != nil {
		t.Errorf("after a release: %v", err)
	}
}

func TestSlowClientsLoseTheirLeases(t *testing.T) {
	for name, request := range map[string]string{
		"half a body":     "Content-Length: 10\r\n\r\n12345",
		"an unread reply": "Content-Length: 5\r\n\r\n12345",
	} {
		t.Run(name, func(t *testing.T) {
			policy := Policy{Pool: NewPool(1 << 20), BodyFactor: 1, Timeout: 100 * time.Millisecond}
			outcome := make(chan error, 1)
			server := httptest.NewServer(policy.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, err := io.ReadAll(r.Body)
				for part := make([]byte, 1<<20); err == nil; {
					_, err = w.Write(part)
				}
				outcome <- err
			})))
			conn, err := net.Dial("tcp", server.Listener.Addr().String())
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			fmt.Fprint(conn, "POST / HTTP/1.1\r\nHost: localhost\r\n"+request)
			if err := <-outcome; !errors.Is(err, os.ErrDeadlineExceeded) {
				t.Errorf("the handler got %v", err)
			}
			server.Close()
			if policy.Pool.used != 0 {
				t.Errorf("%d bytes are still held", policy.Pool.used)
			}
		})
	}
}
