package derive

import (
	"errors"
	"regexp"
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/warehouse"
)

// quotedValue matches where the warehouses' messages show a value.
var quotedValue = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\B'.*'\B|(value: ).*`)

// withholdValues takes values out of a query's error if they may be personal, since it goes to logs and alerts.
func (s *step) withholdValues(err error) error {
	failed, ok := errors.AsType[*warehouse.QueryError](err)
	if !ok || !s.ReadsPII {
		return err
	}
	text := quotedValue.ReplaceAllString(failed.Error(), "$1[pii]")
	if sql.Contains(s.Query.Root, raises) {
		text = "its query failed, perhaps by ERROR"
	}
	if text != failed.Error() {
		return withheldError{text + "; as it reads personal data, only `sluice query` of its SQL shows the whole message", err}
	}
	return err
}

func raises(n sql.Node) bool {
	call, ok := n.(*sql.Call)
	return ok && strings.EqualFold(call.Name, "error")
}

type withheldError struct {
	text  string
	cause error
}

func (e withheldError) Error() string { return e.text }
func (e withheldError) Unwrap() error { return e.cause }
