package server

import (
	"net/http"
	"strings"

	"example.com/sluice/cmd/sluice/internal/parts"
	"example.com/sluice/internal/access"
	"example.com/sluice/internal/part"
	"example.com/sluice/services/ingest"
)

// withholdTails keeps the topics that may hold personal data from those who may not see it.
func withholdTails(env *parts.Env, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, ingest.Prefix)
		if !access.SeesPII(r.Context()) && !env.Project.Current().Impersonal(name) {
			refusal := access.PIIError{What: "this topic may hold personal data", Instead: "query its table instead"}
			writeError(w, http.StatusForbidden, refusal.Error())
			return
		}
		next.ServeHTTP(w, r)
	})
}

// withholdMessages does the like for reading messages, if a column of theirs is tagged.
func withholdMessages(env *parts.Env, next http.Handler) http.Handler {
	if m := env.Backends.Config.Messages; m == nil || len(m.PII) == 0 {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if ruleOf(r).need == access.Read && !access.SeesPII(r.Context()) {
			refusal := access.PIIError{What: "a message holds personal data"}
			refuse(w, r, part.Messages, access.Refusal{Status: http.StatusForbidden, Message: refusal.Error()})
			return
		}
		next.ServeHTTP(w, r)
	})
}
