package engine

/*
#include <stddef.h>

// Weak, since a build of DuckDB may lack jemalloc, and only glibc has malloc_trim.
extern int duckdb_je_mallctl(const char *, void *, size_t *, void *, size_t) __attribute__((weak));
extern int malloc_trim(size_t) __attribute__((weak));

static void trim(void) {
	if (duckdb_je_mallctl) duckdb_je_mallctl("arena.4096.purge", NULL, NULL, NULL, 0); // 4096 stands for all arenas
	if (malloc_trim) malloc_trim(0);
}
*/
import "C"

// Trim returns to the system the memory that DuckDB has freed, which its allocators would keep.
func Trim() { C.trim() }
