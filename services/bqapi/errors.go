package bqapi

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"

	bq "google.golang.org/api/bigquery/v2"

	"example.com/sluice/internal/access"
	"example.com/sluice/internal/query"
	"example.com/sluice/internal/sql"
)

// refusal is an error as BigQuery reports it. Clients decide by the reason whether to try again.
type refusal struct {
	status          int
	reason, message string
}

var errReadOnly = &refusal{http.StatusForbidden, "accessDenied", "Sluice's BigQuery API only reads; tables are written by models, seeds and topics"}

func (r *refusal) Error() string { return r.message }

func invalid(format string, args ...any) *refusal {
	return &refusal{http.StatusBadRequest, "invalid", fmt.Sprintf(format, args...)}
}

func notFound(what string) *refusal {
	return &refusal{http.StatusNotFound, "notFound", "Not found: " + what}
}

func asRefusal(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	if missing, ok := errors.AsType[*query.NotFoundError](err); ok {
		return notFound(missing.Error())
	}
	if _, ok := errors.AsType[*access.PIIError](err); ok {
		return &refusal{http.StatusForbidden, "accessDenied", err.Error()}
	}
	message := err.Error()
	if located, ok := errors.AsType[*sql.Error](err); ok {
		if message = fmt.Sprintf("%s at [%d:%d]", located.Message, located.Line, located.Column); missingTable.MatchString(message) {
			return notFound(message)
		}
	}
	return &refusal{http.StatusBadRequest, "invalidQuery", message}
}

var missingTable = regexp.MustCompile(`^table "[^"]*" not found`)

func (r *refusal) proto() *bq.ErrorProto { return &bq.ErrorProto{Reason: r.reason, Message: r.message} }

func (r *refusal) write(w http.ResponseWriter) {
	type status struct {
		Code    int              `json:"code"`
		Message string           `json:"message"`
		Errors  []*bq.ErrorProto `json:"errors"`
	}
	writeJSON(w, r.status, map[string]status{"error": {r.status, r.message, []*bq.ErrorProto{r.proto()}}})
}

// WriteError answers with an error in the API's form.
func WriteError(w http.ResponseWriter, status int, message string) {
	reason := "accessDenied"
	if status == http.StatusNotFound {
		reason = "notFound"
	}
	(&refusal{status, reason, message}).write(w)
}
