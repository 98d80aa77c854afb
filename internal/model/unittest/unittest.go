// Package unittest runs a model's query on rows that a test gives, and compares the result with
// the rows that it expects. A test reads no table and writes none.
package unittest

import (
	"context"
	"fmt"
	"strings"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// maxRows bounds a test's result, which is held in memory.
const maxRows = 100_000

// Test is a unit test as its file gives it.
type Test struct {
	Name        string
	Model       table.Name
	At, ModelAt fault.Position
	Given       []Given
	// Expect is compared in any order, and only in the columns that some row of it names.
	Expect []Row
	// WindowStart defaults to the start of the window that ends at WindowEnd, and Now to WindowEnd.
	WindowStart, WindowEnd, Now Cell
}

// Given holds the rows of one of the model's inputs.
type Given struct {
	Table table.Name
	At    fault.Position
	Rows  []Row
}

// Row is a row as a file gives it. The columns that it leaves out are NULL.
type Row struct {
	At    fault.Position
	Cells []Cell
}

// Cell is a named value whose type is not known yet.
type Cell struct {
	Name string
	At   fault.Position
	// Given is false for NULL.
	Given bool
	Text  string
	// Nested marks a list or a mapping, whose Text is JSON.
	Nested bool
}

// Result is the outcome of a test.
type Result struct {
	Name  string         `json:"name"`
	Model table.Name     `json:"model"`
	At    fault.Position `json:"at"`
	// Problems has a line for each difference, or for what kept the test from running.
	Problems []string `json:"problems"`
}

// Passed reports whether the model gave the expected rows.
func (r Result) Passed() bool { return len(r.Problems) == 0 }

// String gives one line, and then one for each problem.
func (r Result) String() string {
	if r.Passed() {
		return fmt.Sprintf("ok    %s: %s", r.Model, r.Name)
	}
	return fmt.Sprintf("FAIL  %s: %s (%s)\n      %s", r.Model, r.Name, r.At, strings.Join(r.Problems, "\n      "))
}

// Check returns what is wrong with the test itself.
func (t Test) Check(g *model.Graph) fault.List { return prepare(g, t).faults }

// Run runs a test. It also fails if the rows could not be stored: for a repeated key, or a NULL in a required column.
func Run(ctx context.Context, w warehouse.Warehouse, g *model.Graph, t Test) Result {
	return Result{Name: t.Name, Model: t.Model, At: t.At, Problems: problems(ctx, w, prepare(g, t))}
}

func problems(ctx context.Context, w warehouse.Warehouse, p *plan) []string {
	if len(p.faults) > 0 {
		return strings.Split(p.faults.Error(), "\n")
	}
	var rows []table.Row
	for row, err := range w.Read(ctx, p.query) {
		if err != nil {
			return []string{"the query failed: " + err.Error()}
		}
		if rows = append(rows, row); len(rows) > maxRows {
			return []string{fmt.Sprintf("the query gives more than %d rows; give the test fewer", maxRows)}
		}
	}
	const shown = 20
	found := append(unstorable(p.model.Table, rows), p.differences(rows)...)
	if len(found) > shown {
		return append(found[:shown], fmt.Sprintf("and %d more", len(found)-shown))
	}
	return found
}
