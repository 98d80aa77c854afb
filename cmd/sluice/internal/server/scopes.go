package server

import (
	"net/http"
	"strings"

	"example.com/sluice/client/sluicev1"
	"example.com/sluice/internal/access"
	"example.com/sluice/internal/control"
	"example.com/sluice/internal/part"
	"example.com/sluice/services/bqapi"
	"example.com/sluice/services/features"
	"example.com/sluice/services/ingest"
	"example.com/sluice/services/registry"
)

// consoleOps begins the names of the console's operations, which only read.
const consoleOps = control.Prefix + "console-"

// rule is what a route asks of its callers, and the role that it is counted under.
type rule struct {
	// Handler is nil. It lets a ServeMux hold the rules, so that they match just as routes do.
	http.Handler
	need access.Scope
	role part.Role
}

// controlRole stands for the routes that every process serves.
const controlRole part.Role = "control"

var rules = func() *http.ServeMux {
	const either = access.Publish | access.Read
	mux := http.NewServeMux()
	add := func(of part.Role, need access.Scope, patterns ...string) {
		for _, pattern := range patterns {
			mux.Handle(pattern, rule{need: need, role: of})
		}
	}
	add(controlRole, access.Public, "GET /healthz", "GET /readyz", "GET /health")
	add(part.Console, access.Public, "GET /{$}", "GET /console", "GET /console/")
	add(controlRole, access.Read, "GET /metrics", control.Query.Route(), control.Status.Route(), control.Runs.Route(),
		control.History.Route(), control.Skew.Route(), control.Letters.Route())
	add(controlRole, access.Read, bqapi.Prefix, bqapi.UploadPrefix)
	add(controlRole, access.Publish|access.Features, control.Ping.Route())
	add(controlRole, access.Features, control.Features.Route())

	add(part.Ingest, access.Publish, "POST "+ingest.Prefix)
	add(part.Ingest, access.Read, "GET "+ingest.Prefix)
	add(part.Features, access.Features, features.Route, sluicev1.FeatureServiceGetFeaturesProcedure)

	add(part.Messages, access.Publish, sluicev1.MessageServiceCreateMessageProcedure, sluicev1.MessageServiceEditMessageProcedure,
		sluicev1.MessageServiceDeleteMessageProcedure, sluicev1.MessageServiceBulkDeleteMessagesProcedure)
	add(part.Messages, access.Read, sluicev1.MessageServiceGetMessageProcedure, sluicev1.MessageServiceListMessagesProcedure)
	add(part.Messages, either, sluicev1.MessageServiceGetShardsProcedure)

	// Producers and consumers both look schemas up, and producers register theirs.
	for _, prefix := range registry.Prefixes() {
		add(part.Registry, access.Administer, prefix)
		add(part.Registry, either, "GET "+prefix)
	}
	add(part.Registry, either, "POST /subjects/{subject}", "POST /compatibility/")
	add(part.Registry, access.Publish, "POST /subjects/{subject}/versions")
	return mux
}()

// ruleOf leaves to administrators whatever no rule lists.
func ruleOf(r *http.Request) rule {
	handler, _ := rules.Handler(r)
	if listed, ok := handler.(rule); ok {
		return listed
	}
	if name, ok := strings.CutPrefix(r.URL.Path, consoleOps); ok && r.Method == http.MethodPost && !strings.Contains(name, "/") {
		return rule{need: access.Read, role: part.Console}
	}
	return rule{need: access.Administer, role: controlRole}
}
