package client

import (
	"fmt"
	"strings"
)

// Receipt says what became of the rows sent to a topic. Lines count from 1, and a row
// that spans several is known by its first.
type Receipt struct {
	// Published counts the rows that Kafka acknowledged.
	Published int64 `json:"published"`
	// Invalid counts the invalid rows, none of which is published. Faults describes the first 100.
	Invalid int64   `json:"invalid,omitempty"`
	Faults  []Fault `json:"faults,omitempty"`
	// Notes tell of lines that were not taken for rows, such as a title above a CSV header.
	Notes []string `json:"notes,omitempty"`

	// The rest is set only if publishing stopped midway. The valid rows on the Accepted lines are in
	// Kafka, those on the Unknown lines may be, and those from line UnsentFrom on, unless that is 0, are not.
	Accepted   []Lines `json:"accepted,omitempty"`
	Unknown    []Lines `json:"unknown,omitempty"`
	UnsentFrom int64   `json:"unsent_from,omitempty"`
}

// Fault is what makes a row invalid.
type Fault struct {
	Line  int64  `json:"line"`
	Field string `json:"field,omitempty"` // a path such as items[2].price, or empty for the whole row
	Cause string `json:"cause"`
}

func (f Fault) String() string {
	if f.Field == "" {
		return fmt.Sprintf("line %d: %s", f.Line, f.Cause)
	}
	return fmt.Sprintf("line %d: field %s: %s", f.Line, f.Field, f.Cause)
}

// Lines is a range of lines that includes both ends.
type Lines struct {
	First int64 `json:"first"`
	Last  int64 `json:"last"`
}

func (l Lines) String() string {
	if l.First == l.Last {
		return fmt.Sprint(l.First)
	}
	return fmt.Sprintf("%d-%d", l.First, l.Last)
}

// PublishError means that the server did not publish all the rows. Its Receipt says which it did.
type PublishError struct {
	Receipt
	Cause *Error
}

// Error gives the cause, and then a line for each fault and for each group of lines.
func (e *PublishError) Error() string {
	lines := []string{e.Cause.Message}
	for _, f := range e.Faults {
		lines = append(lines, f.String())
	}
	if more := e.Invalid - int64(len(e.Faults)); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	if len(e.Accepted) > 0 {
		lines = append(lines, fmt.Sprintf("published: lines %v", e.Accepted))
	}
	if len(e.Unknown) > 0 {
		lines = append(lines, fmt.Sprintf("may or may not be published: lines %v", e.Unknown))
	}
	if e.UnsentFrom > 0 {
		lines = append(lines, fmt.Sprintf("not published: line %d and all after it", e.UnsentFrom))
	}
	return strings.Join(lines, "\n  ")
}

func (e *PublishError) Unwrap() error { return e.Cause }
