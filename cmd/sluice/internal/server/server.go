// Package server is a process's HTTP server: its listeners, who may call what, its routes and its metrics.
package server

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"example.com/sluice/cmd/sluice/internal/folder"
	"example.com/sluice/cmd/sluice/internal/parts"
	"example.com/sluice/internal/drain"
	"example.com/sluice/internal/part"
)

// Server answers until Stop.
type Server struct {
	Address folder.Address

	data     folder.Data
	log      *slog.Logger
	requests requestMeter
	// audited says that administering calls are logged, as they are where there are tokens.
	audited bool
	// servers has one for each listener.
	servers []*http.Server
	// callers has the open connections as its keys.
	callers sync.Map
	// closing ends the tails that follow, which would otherwise never let the server stop.
	closing    context.Context
	endTails   context.CancelFunc
	abort      context.CancelFunc
	goroutines sync.WaitGroup
}

// Start serves the routes of some roles. The first listener is the server's address, and commands use the last.
func Start(env *parts.Env, roles part.Roles, listeners ...Listener) *Server {
	public := listeners[0]
	s := &Server{Address: folder.Address{URL: public.url(), Instance: rand.Text()}, data: env.Backends.Data, log: env.Backends.Logger}
	if len(listeners) > 1 {
		s.Address.Private = listeners[len(listeners)-1].url()
	}
	env.Services.URL, s.audited = s.Address.URL, public.gate.tokens != nil
	base, abort := context.WithCancel(context.Background())
	s.abort = abort
	s.closing, s.endTails = context.WithCancel(base)
	s.requests = newRequestMeter(env.Services.Metrics, roles)
	if env.Supervisor.Running() {
		env.Services.Metrics.MustRegister(&collector{server: s, env: env, certificate: public.certificate, taken: time.Now()})
	}
	routes := s.routes(env, roles)
	for _, l := range listeners {
		s.serve(base, l, routes)
	}
	if public.gate.private && s.data != "" {
		s.goroutines.Go(s.yieldToUp)
	}
	return s
}

// readTimeout is how long a request has to arrive, on the routes that set no deadline of their own.
const readTimeout = 5 * time.Minute

func (s *Server) serve(base context.Context, l Listener, routes http.Handler) {
	h := &http.Server{
		Handler: s.guard(l.gate, routes), BaseContext: func(net.Listener) context.Context { return base }, Protocols: new(http.Protocols),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
		ConnState: s.track, ReadTimeout: readTimeout, HTTP2: &http.HTTP2Config{WriteByteTimeout: time.Minute},
	}
	h.Protocols.SetHTTP1(true)
	h.Protocols.SetHTTP2(true)
	h.Protocols.SetUnencryptedHTTP2(l.certificate == nil) // for gRPC
	serve := h.Serve
	if l.certificate != nil {
		h.TLSConfig = l.certificate.Config()
		serve = func(socket net.Listener) error { return h.ServeTLS(socket, "", "") }
	}
	s.servers = append(s.servers, h)
	s.goroutines.Go(func() {
		if err := serve(l.socket); !errors.Is(err, http.ErrServerClosed) {
			s.log.Error("the server stopped", "error", err)
		}
	})
}

func (s *Server) track(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.callers.Store(conn, nil)
	case http.StateClosed, http.StateHijacked:
		s.callers.Delete(conn)
	}
}

// yieldToUp ends the tails once `up` waits for the folder. Their commands then attach to it.
func (s *Server) yieldToUp() {
	for drain.Sleep(s.closing, 5*folder.Poll) == nil {
		if s.data.UpWaits() {
			s.endTails()
		}
	}
}

// replyTimeout is how long a request that has been cancelled has to send its reply.
const replyTimeout = drain.Grace / 2

// Stop waits for the requests under way. Once ctx ends it cancels them, and after replyTimeout it hangs up,
// since no context ends a read from, or a write to, a caller that has stalled.
func (s *Server) Stop(ctx context.Context) (err error) {
	s.data.Withdraw()
	s.endTails()
	defer s.goroutines.Wait()
	defer s.abort()
	stopping, stopped := context.WithCancel(context.Background())
	defer stopped()
	s.goroutines.Go(func() {
		select {
		case <-stopping.Done():
			return
		case <-ctx.Done():
		}
		s.abort()
		if drain.Sleep(stopping, replyTimeout) != nil {
			return
		}
		for conn := range s.callers.Range {
			conn.(net.Conn).Close()
		}
	})
	for _, h := range s.servers {
		err = errors.Join(err, h.Shutdown(context.Background()))
	}
	return err
}
