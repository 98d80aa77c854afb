package console

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"sync"
	"testing"

	"example.com/sluice/internal/testenv"
)

// front is a proxy that keeps one origin while the server behind it restarts, and can hold up or break an operation.
type front struct {
	*httptest.Server
	t *testing.T

	mu     sync.Mutex
	target *url.URL
	faults map[string]fault
}

// fault stands between an operation's request and the server.
type fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

func newFront(t *testing.T, server string) *front {
	f := &front{t: t, faults: map[string]fault{}}
	f.pointAt(server)
	f.Server = httptest.NewServer(f)
	t.Cleanup(f.Close)
	return f
}

func (f *front) pointAt(server string) {
	target, err := url.Parse(server)
	testenv.Must(f.t, err)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.target = target
}

// inject applies a fault to an operation's later requests. With nil, they pass again.
func (f *front) inject(op string, with fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.faults[op] = with
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	target, injected := f.target, f.faults[path.Base(r.URL.Path)]
	f.mu.Unlock()
	server := &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(target) },
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		ErrorLog:     log.New(io.Discard, "", 0),
	}
	if injected == nil {
		server.ServeHTTP(w, r)
		return
	}
	injected(w, r, server)
}

// holdUntil passes requests on once the channel is closed.
func holdUntil(released <-chan struct{}) fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		<-released
		server.ServeHTTP(w, r)
	}
}

// loseLastLine ends a reply cleanly, but before the line that says how the operation ended.
func loseLastLine(w http.ResponseWriter, r *http.Request, server http.Handler) {
	whole := httptest.NewRecorder()
	server.ServeHTTP(whole, r)
	lines := bytes.TrimSuffix(whole.Body.Bytes(), []byte("\n"))
	_, _ = w.Write(lines[:bytes.LastIndexByte(lines, '\n')+1]) // the page reports what it did not get
}
