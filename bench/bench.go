// Package bench measures Sluice beside its peers. docs/benchmarks.md has the commands and the figures.
package bench
