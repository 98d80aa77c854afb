package script

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Fault is why a commit's script stopped itself.
type Fault struct {
	Kind FaultKind
	// Index says which: it is into Script.Checks, Commit.Tables or Commit.Stages, by the kind.
	Index int
	// Sample is an offending row of a failed check.
	Sample string
}

// FaultKind classifies a Fault.
type FaultKind string

// The kinds of fault.
const (
	// WriterMoved means that the writer's epoch or sequence number is not the one expected.
	WriterMoved FaultKind = "writer"
	// TableMoved means that a table is not at its expected version, or its feed starts too late.
	TableMoved FaultKind = "table"
	// StageDiffers means that a stage does not hold as many rows as were appended to it.
	StageDiffers FaultKind = "stage"
	// CheckFailed means that rows broke a rule.
	CheckFailed FaultKind = "check"
)

const (
	sampleEnd    = "[end of sample]"
	sampleLength = 2000
)

var faultPattern = regexp.MustCompile(`(?s)sluice\[(writer|table|stage|check) (\d+)\](.*)`)

// message is an expression for the text that announces a fault. The mark is put together only when
// it runs, so that an error which quotes the script is not mistaken for a fault.
func message(kind FaultKind, index int, sample string) string {
	if sample == "" {
		return fmt.Sprintf("CONCAT('sluice', '[%s %d]')", kind, index)
	}
	return fmt.Sprintf("CONCAT('sluice', '[%s %d]', SUBSTR(TO_JSON_STRING(%s), 1, %d), '%s')", kind, index, sample, sampleLength, sampleEnd)
}

// ParseFault finds a fault in the error message of a job.
func ParseFault(message string) (Fault, bool) {
	m := faultPattern.FindStringSubmatch(message)
	if m == nil {
		return Fault{}, false
	}
	index, err := strconv.Atoi(m[2])
	sample, _, _ := strings.Cut(m[3], sampleEnd)
	return Fault{Kind: FaultKind(m[1]), Index: index, Sample: sample}, err == nil
}
