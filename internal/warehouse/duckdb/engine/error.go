package engine

import (
	"regexp"
	"strings"

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// Error is a failure that DuckDB reported.
type Error struct {
	// Message is for the author of a GoogleSQL query. It has none of DuckDB's terms, and nothing of the generated SQL.
	Message string
	// Detail is what DuckDB said.
	Detail string
}

func (e *Error) Error() string { return e.Message }

// Fatal reports whether the database refuses all work until it is opened again.
func (e *Error) Fatal() bool { return strings.HasPrefix(e.Detail, "FATAL Error") }

// ownError goes before and after the errors of package builtin on their way through DuckDB, since they need no rewording.
const ownError = "\x1f"

const unexplained = "the embedded warehouse cannot run this query, which is a fault in Sluice; " +
	"please report it with the query, and meanwhile try moving a subquery into a WITH clause or a join"

func newError(detail string) *Error {
	if first, last := strings.Index(detail, ownError), strings.LastIndex(detail, ownError); first < last {
		return &Error{Message: detail[first+len(ownError) : last], Detail: detail}
	}
	said, _, _ := strings.Cut(detail, "\n\nLINE ") // which begins an excerpt of the SQL
	for _, r := range rewordings {
		if match := r.pattern.FindStringSubmatchIndex(said); match != nil {
			e := &Error{Message: string(r.pattern.ExpandString(nil, r.text, said, match)), Detail: detail}
			if e.Fatal() && !strings.Contains(e.Message, "opened again") {
				e.Message += "; it has stopped, and is opened again"
			}
			return e
		}
	}
	return &Error{Message: unexplained, Detail: detail}
}

// rewording replaces an error that has the pattern anywhere in it. The text may name the pattern's groups.
type rewording struct {
	pattern *regexp.Regexp
	text    string
}

func reword(pattern, text string) rewording { return rewording{regexp.MustCompile(pattern), text} }

// rewordings has the errors that a query, its data or the machine can cause. The first that matches counts.
var rewordings = []rewording{
	reword(`Overflow in \w+ of INT64 \((.*)\)`, "int64 overflow: $1"),
	reword(`Overflow in (\w+) of DECIMAL`, "NUMERIC overflow in $1"),
	reword(`Overflow in HUGEINT (?:addition|multiplication)`, "NUMERIC overflow in a sum"),
	reword(`Overflow (?:on|in) (abs|negation)`, "int64 overflow in $1"),
	reword(`Type INT128 with value (\S+) .* INT64`, "int64 overflow: $1"),
	reword(`Out of Range Error: (?:VAR|STDDEV).* is out of range`,
		"a variance too large for FLOAT64 is not supported by the embedded warehouse"),
	reword(`More than one row returned by a subquery`, "a scalar subquery gave more than one row"),
	reword(`^Invalid Input Error: ((?:missing [)\]]|invalid (?:esc|char|rep|perl|named)|unexpected \)|trailing \\|bad rep|no argument for|pattern too large).*)`,
		"a regular expression is not valid: $1"),
	reword(`Max expression depth limit|Parser Error: memory exhausted`,
		"the query nests too deeply for the embedded warehouse; split it into several models"),

	reword(`Catalog Error: Table with name "?([^" ]+)"? does not exist`,
		"the embedded warehouse has no table $1; an external table has to be created in .sluice/warehouse.duckdb while Sluice is stopped"),
	reword(`Binder Error: (?:Referenced column|Column) "([^"]*[^"\d]|[^c"][^"]*)" (?:not found|referenced that exists)`,
		"a table in the embedded warehouse has no column $1; if it is an external table, make it match its declaration"),
	reword(`read-only mode`, "a query is read-only, and cannot write to the warehouse"),
	reword(`(?i)TransactionContext Error:.*conflict`, "another write changed the same table at the same time; try again"),
	reword(`No magic bytes found|Parquet file|TProtocolException`, "the file is damaged, or is not in the Parquet format"),

	reword(`Out of Memory Error|failed to (?:allocate|pin|offload)`,
		"the embedded warehouse ran out of memory; raise memory in sluice.yaml, or warehouse.duckdb.memory_limit if that is set, or let the query read fewer rows"),
	reword(`(?i)no space left on device|disk quota exceeded|file too large|permission denied|read-only file system|too many open files`,
		"the embedded warehouse cannot use its files: $0"),
	reword(`IO Error: ([^\n]*)`, "the embedded warehouse cannot use its files: $1"),
	reword(`^FATAL Error`, "the embedded warehouse stopped after an earlier failure, and has to be opened again; try again"),
	reword(`^(?:Conversion|Out of Range) Error`, "a value is out of range for its type, or is not of the type that its table declares"),
}

func resultError(result *duckdb.Result) *Error { return newError(duckdb.ResultError(result)) }
