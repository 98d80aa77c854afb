package server

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"example.com/sluice/cmd/sluice/internal/commands"
	"example.com/sluice/cmd/sluice/internal/folder"
	"example.com/sluice/cmd/sluice/internal/parts"
	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/drain"
	"example.com/sluice/internal/installation"
	"example.com/sluice/internal/lazy"
	"example.com/sluice/internal/part"
	"example.com/sluice/services/bqapi"
	"example.com/sluice/services/features"
	"example.com/sluice/services/ingest"
	"example.com/sluice/services/messages"
	"example.com/sluice/services/registry"
)

func (s *Server) routes(env *parts.Env, roles part.Roles) http.Handler {
	mux, services := http.NewServeMux(), env.Services
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	ready := s.readiness(env)
	mux.Handle("GET /readyz", ready)
	mux.Handle("GET /health", ready) // Feast's name for it
	gatherers := prometheus.Gatherers{prometheus.DefaultGatherer, services.Metrics}
	mux.Handle("GET /metrics", promhttp.HandlerFor(gatherers, promhttp.HandlerOpts{}))
	commands.Mount(mux, env)
	bigQuery := commands.BigQueryAPI(env)
	mux.Handle(bqapi.Prefix, bigQuery)
	mux.Handle(bqapi.UploadPrefix, bigQuery)
	s.goroutines.Go(func() {
		<-s.closing.Done()
		bigQuery.Close()
	})

	topics := admitPublishers(env.Gate, opening(services.Ingest, (*ingest.Service).Handler))
	mux.Handle("GET "+ingest.Prefix, withholdTails(env, s.untilClosing(topics)))
	if roles.Has(part.Ingest) {
		mux.Handle(ingest.Prefix, topics)
	} else {
		mux.Handle(ingest.Prefix, forFolder(topics))
	}
	if roles.Has(part.Registry) && env.Backends.Config.RegistryURL == "" {
		schemas := opening(env.Backends.Registry, func(own avro.Registry) http.Handler { return own.(*registry.Registry).Handler() })
		for _, prefix := range registry.Prefixes() {
			mux.Handle(prefix, schemas)
		}
	}
	if roles.Has(part.Messages) {
		mux.Handle(messages.Route, withholdMessages(env, opening(services.Messages, (*messages.Service).Handler)))
	}
	if roles.Has(part.Features) {
		mux.Handle(features.Route, opening(services.Features, func(f *features.Service) http.Handler { return f }))
		mux.Handle(features.RPCRoute, opening(services.Features, (*features.Service).RPC))
	}
	if roles.Has(part.Console) {
		commands.MountConsole(mux, env)
	}
	return mux
}

// readyWait is how long a probe waits for back ends that are being opened. It is within the probes' usual second.
const readyWait = 800 * time.Millisecond

// readiness succeeds once the back ends of the roles that run have answered, and from then on: a process that has lost
// one is no worse than another that would replace it.
func (s *Server) readiness(env *parts.Env) http.Handler {
	ready := make(chan struct{})
	s.goroutines.Go(func() {
		for logged := ""; ; {
			err := env.Services.Open(s.closing, env.Supervisor.Roles())
			if err == nil {
				close(ready)
				return
			}
			if drain.Sleep(s.closing, time.Second) != nil {
				return
			}
			if err.Error() != logged {
				logged = err.Error()
				s.log.Warn("not ready yet", "error", err)
			}
		}
	})
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		select {
		case <-ready:
			_, _ = io.WriteString(w, "ok\n")
		case <-time.After(readyWait): // the route needs no token, so only the log has the cause
			http.Error(w, "a back end has not answered yet", http.StatusServiceUnavailable)
		}
	})
}

// opening serves a service that is opened at its first request.
func opening[S any](service *lazy.Value[S], handlerOf func(S) http.Handler) http.Handler {
	handler := lazy.New(func(ctx context.Context) (http.Handler, error) {
		opened, err := service.Get(ctx)
		if err != nil {
			return nil, err
		}
		return handlerOf(opened), nil
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h, err := handler.Get(r.Context())
		if err != nil {
			writeFailure(w, err)
			return
		}
		h.ServeHTTP(w, r)
	})
}

func writeFailure(w http.ResponseWriter, err error) {
	status := http.StatusServiceUnavailable
	if installation.Refused(err) {
		status = http.StatusConflict
	}
	writeError(w, status, err.Error())
}

// admitPublishers keeps events out of another installation's topics.
func admitPublishers(gate *installation.Gate, topics http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			err := gate.Command(r.Context())
			if err == nil {
				err = gate.Topic(r.Context(), strings.TrimPrefix(r.URL.Path, ingest.Prefix))
			}
			if err != nil {
				writeFailure(w, fmt.Errorf("nothing was published: %w", err))
				return
			}
		}
		topics.ServeHTTP(w, r)
	})
}

func (s *Server) untilClosing(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		if r.URL.Query().Has("follow") {
			defer context.AfterFunc(s.closing, cancel)()
		}
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

// forFolder lets only a command in the project's folder publish through a process that does not run ingest.
func forFolder(topics http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(folder.InstanceHeader) == "" { // the guard has checked any that is there
			writeError(w, http.StatusMethodNotAllowed, "nothing was published: this process does not run the ingest role")
			return
		}
		topics.ServeHTTP(w, r)
	})
}
