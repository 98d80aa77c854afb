// Package memory divides one budget among the parts of a process, and tells what the process has taken.
package memory

import (
	"cmp"
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Budget is a process's memory, in bytes. Heap, Warehouse and Margin add up to Total,
// unless the warehouse was given so much that Go would be left with less than a fifth.
type Budget struct {
	Total int64
	// Heap is the limit of Go's runtime. Requests and Cache are parts of it.
	Heap, Requests, Cache int64
	// Warehouse is DuckDB's own limit, or 0 if the warehouse is not embedded.
	Warehouse int64
	// Vector is the most that 2,048 neighbouring rows of one of its tables may take. A commit holds about three
	// copies of them outside DuckDB's limit, which must fit in the Margin and in what a container has beyond Total.
	Vector int64
	// Margin is for what neither Go nor DuckDB counts, such as the allocators' own overhead.
	Margin int64
}

// Settings are what a project says about memory. A size of 0 stands for the default.
type Settings struct {
	Total, Warehouse int64
	// Embedded says that DuckDB runs in the process.
	Embedded bool
}

// Divide returns the budget for some settings.
func Divide(s Settings) Budget {
	b := Budget{Total: s.Total}
	if b.Total == 0 {
		b.Total = defaultTotal()
	}
	b.Margin = b.Total / 10
	if s.Embedded {
		b.Warehouse = cmp.Or(s.Warehouse, b.Total/10*6)
		b.Vector = min(max(b.Total, b.Warehouse)/20, b.Warehouse/3)
	}
	b.Heap = max(b.Total-b.Margin-b.Warehouse, b.Total/5)
	b.Requests = b.Heap / 2
	b.Cache = b.Heap / 4
	return b
}

// LimitHeap sets Go's limit for the whole process, unless GOMEMLIMIT has.
func (b Budget) LimitHeap() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(b.Heap)
	}
}

// assumedMachine stands in for a machine that does not tell its size.
const assumedMachine = 4 << 30

// defaultTotal leaves a container little, since it holds nothing else. It leaves the most
// under a resource limit, which also counts memory that is reserved and never used.
func defaultTotal() int64 {
	machine, err := memlimit.FromSystem()
	if err != nil {
		machine = assumedMachine
	}
	total := machine / 10 * 8
	if container, err := memlimit.FromCgroup(); err == nil {
		total = min(total, container/10*9)
	}
	return min(int64(total), dataLimit()/10*6)
}
