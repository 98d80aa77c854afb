package server

import (
	"crypto/subtle"
	"encoding/json"
	"net/http"
	"strings"

	"connectrpc.com/connect"

	"example.com/sluice/client"
	"example.com/sluice/cmd/sluice/internal/folder"
	"example.com/sluice/internal/access"
	"example.com/sluice/internal/part"
	"example.com/sluice/services/bqapi"
)

// gate is what one listener asks of its callers. Whoever knows the server's instance can read the
// project's folder, and passes any gate.
type gate struct {
	// private lets no one else pass.
	private bool
	// tokens and hosts are nil if any will do.
	tokens access.Tokens
	hosts  *access.Hosts
}

// guard stands before every route.
func (s *Server) guard(g gate, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		route := ruleOf(r)
		s.requests.measure(route, w, r, func(w http.ResponseWriter) {
			access.Confine(w.Header())
			if refusal := g.check(r, route.need, s.Address.Instance); refusal != nil {
				refuse(w, r, route.role, *refusal)
				return
			}
			caller := g.callerOf(r)
			if route.need == access.Administer && s.audited {
				s.audit(r, caller)
			}
			next.ServeHTTP(w, r.WithContext(access.WithCaller(r.Context(), caller)))
		})
	})
}

func (g gate) check(r *http.Request, need access.Scope, instance string) *access.Refusal {
	if claimed := r.Header.Get(folder.InstanceHeader); g.private || claimed != "" {
		if subtle.ConstantTimeCompare([]byte(claimed), []byte(instance)) == 0 {
			return &access.Refusal{Status: http.StatusMisdirectedRequest, Message: "this server belongs to another project"}
		}
		return nil
	}
	if g.hosts != nil {
		if refusal := g.hosts.Check(r); refusal != nil {
			return refusal
		}
	}
	if need == access.Public { // so that a link to the console works
		return nil
	}
	if refusal := access.CheckOrigin(r); refusal != nil || g.tokens == nil {
		return refusal
	}
	return g.tokens.Check(r, need)
}

// callerOf is for a request that has passed.
func (g gate) callerOf(r *http.Request) access.Caller {
	switch {
	case r.Header.Get(folder.InstanceHeader) != "":
		return access.Folder
	case g.tokens == nil:
		return access.Unchecked
	default:
		return g.tokens.Caller(r)
	}
}

// refuse answers in the form that the route's clients read. Those of gRPC go by the status alone.
func refuse(w http.ResponseWriter, r *http.Request, of part.Role, refusal access.Refusal) {
	code := connect.CodePermissionDenied
	if refusal.Status == http.StatusUnauthorized {
		// A challenge of Basic would make browsers keep the token, and send it for any page.
		w.Header().Set("WWW-Authenticate", `Bearer realm="sluice"`)
		code = connect.CodeUnauthenticated
	}
	switch {
	case strings.HasPrefix(r.URL.Path, "/sluice.v1."):
		writeJSON(w, refusal.Status, map[string]string{"code": code.String(), "message": refusal.Message})
	case strings.HasPrefix(r.URL.Path, bqapi.Prefix):
		bqapi.WriteError(w, refusal.Status, refusal.Message)
	case of == part.Registry:
		writeJSON(w, refusal.Status, struct {
			Code    int    `json:"error_code"`
			Message string `json:"message"`
		}{refusal.Status, refusal.Message})
	case of == part.Ingest || of == part.Features:
		writeError(w, refusal.Status, refusal.Message)
	default:
		http.Error(w, refusal.Message, refusal.Status)
	}
}

// writeError adds an empty receipt, which tells a publisher that nothing was published.
func writeError(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, struct {
		Error string `json:"error"`
		client.Receipt
	}{Error: message})
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the caller has gone
}
