package app

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"
)

// server is a node's HTTP server.
type server struct {
	*node
	address address
	// private is for a command's server, which answers only callers that know its instance.
	private  bool
	loopback bool
	http     http.Server
	// closing ends the tails that follow, which would otherwise never let the server stop.
	closing    context.Context
	endTails   context.CancelFunc
	abort      context.CancelFunc
	goroutines sync.WaitGroup
}

func (n *node) serve(listener net.Listener, roles roleSet, private bool) *server {
	at := listener.Addr().(*net.TCPAddr).AddrPort()
	s := &server{node: n, private: private, loopback: at.Addr().IsLoopback(), address: address{URL: "http://" + at.String(), Instance: rand.Text()}}
	n.url = s.address.URL
	base, abort := context.WithCancel(context.Background())
	s.abort = abort
	s.closing, s.endTails = context.WithCancel(base)
	s.http = http.Server{
		Handler: http.NewCrossOriginProtection().Handler(s.guard(s.routes(roles))), BaseContext: func(net.Listener) context.Context { return base },
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, ErrorLog: slog.NewLogLogger(n.Logger.Handler(), slog.LevelWarn),
	}
	s.http.Protocols = new(http.Protocols)
	s.http.Protocols.SetHTTP1(true)
	s.http.Protocols.SetUnencryptedHTTP2(true) // for gRPC
	s.goroutines.Go(func() {
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			n.Logger.Error("the server stopped", "error", err)
		}
	})
	if private && n.data != "" {
		s.goroutines.Go(s.yieldToUp)
	}
	return s
}

// yieldToUp ends the tails once `up` waits for the folder. Their commands then attach to it.
func (s *server) yieldToUp() {
	for lock := s.data.upLock(); sleep(s.closing, 5*lockPoll); {
		if free, err := lock.TryRLock(); err == nil && !free {
			s.endTails()
		}
		_ = lock.Unlock() // closing the file releases it in any case
	}
}

// stop waits for the requests under way, and cancels them once patience ends.
func (s *server) stop(patience context.Context) error {
	if s.data != "" {
		s.data.withdraw()
	}
	s.endTails()
	defer s.goroutines.Wait()
	defer s.abort()
	defer context.AfterFunc(patience, s.abort)()
	return s.http.Shutdown(context.Background())
}

// guard refuses requests that are meant for another server, or that a web page sent by a name of its own
// that resolves to loopback.
func (s *server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		instance, host := r.Header.Get(instanceHeader), (&url.URL{Host: r.Host}).Hostname()
		switch {
		case (s.private || instance != "") && subtle.ConstantTimeCompare([]byte(instance), []byte(s.address.Instance)) == 0:
			http.Error(w, "this server belongs to another project", http.StatusMisdirectedRequest)
		case s.loopback && host != "localhost" && net.ParseIP(host) == nil:
			http.Error(w, "this server listens on loopback, and answers only to localhost or its IP address", http.StatusMisdirectedRequest)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
