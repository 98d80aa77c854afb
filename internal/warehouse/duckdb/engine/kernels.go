package engine

import (
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"example.com/sluice/internal/sql/builtin"
	"example.com/sluice/internal/table"
)

// A kernel computes a function of package builtin on a whole chunk in DuckDB's own layout, which spares it the making of
// a table.Value for each row. It must agree with that function, and passes each row that it cannot compute to general.
type kernel func(c chunk, general func(i int) error) error

// chunk is the memory of one call's vectors.
type chunk struct {
	size   int
	args   []unsafe.Pointer
	result unsafe.Pointer
	// valid has a bit for each row with no NULL. It is nil if none has one.
	valid []uint64
}

func (c chunk) isNull(i int) bool { return c.valid != nil && c.valid[i/64]&(1<<(i%64)) == 0 }

func column[T any](data unsafe.Pointer, size int) []T { return unsafe.Slice((*T)(data), size) }

// unary and binary pass the last argument by its address, since a short text lies in the vector itself.

func unary[A, R any](f func(*A) (R, bool)) kernel {
	return func(c chunk, general func(int) error) error {
		results, args := column[R](c.result, c.size), column[A](c.args[0], c.size)
		for i := range args {
			if c.isNull(i) {
				continue
			}
			if result, ok := f(&args[i]); ok {
				results[i] = result
			} else if err := general(i); err != nil {
				return err
			}
		}
		return nil
	}
}

func binary[A, B, R any](f func(A, *B) (R, bool)) kernel {
	return func(c chunk, general func(int) error) error {
		results, second := column[R](c.result, c.size), column[B](c.args[1], c.size)
		for i, a := range column[A](c.args[0], c.size) {
			if c.isNull(i) {
				continue
			}
			if result, ok := f(a, &second[i]); ok {
				results[i] = result
			} else if err := general(i); err != nil {
				return err
			}
		}
		return nil
	}
}

// kernels are by the name, the result and the arguments, as a signature is encoded. All their functions are strict.
var kernels = map[string]kernel{
	"$add|NUMERIC|NUMERIC|NUMERIC":          binary(addNumeric),
	"$subtract|NUMERIC|NUMERIC|NUMERIC":     binary(subtractNumeric),
	"$multiply|NUMERIC|NUMERIC|NUMERIC":     binary(multiplyNumeric),
	"safe_multiply|NUMERIC|NUMERIC|NUMERIC": binary(multiplyNumeric),
	"$divide|NUMERIC|NUMERIC|NUMERIC":       binary(divideNumeric),
	"safe_divide|NUMERIC|NUMERIC|NUMERIC":   binary(divideNumeric),
	"round|NUMERIC|NUMERIC|INT64":           binary(roundNumeric),
	"$limb|NUMERIC|FLOAT64|INT64":           binary(limbOf),
	"$cast|NUMERIC|INT64":                   unary(func(n *int64) (hugeint, bool) { return integerToNumeric(*n), true }),
	"$cast|FLOAT64|NUMERIC":                 unary(numericToFloat),

	"$cast|INT64|STRING":     unary(parseInt64),
	"$cast|FLOAT64|STRING":   unary(parseFloat64),
	"$cast|NUMERIC|STRING":   unary(parseNumeric),
	"$cast|DATE|STRING":      unary(parseDate),
	"$cast|DATETIME|STRING":  unary(parseDatetime),
	"$cast|TIMESTAMP|STRING": unary(parseTimestamp),

	"datetime|DATETIME|TIMESTAMP|STRING":  zoned(clock.toCivil),
	"timestamp|TIMESTAMP|DATETIME|STRING": zoned(clock.fromCivil),
}

// kernelFor returns nil if there is none. SAFE matters only to the rows that a kernel passes on.
func kernelFor(s builtin.Signature) kernel {
	s.Safe = false
	return kernels[s.Encode()]
}

// openChunk reports false unless every argument has just the layout of its type. It gives the result its NULLs.
func openChunk(size int, args []duckdb.Vector, output duckdb.Vector, types []table.Type) (chunk, bool) {
	c := chunk{size: size, result: duckdb.VectorGetData(output)}
	words := (c.size + 63) / 64
	var masks [][]uint64
	for j, vector := range args {
		if !holds(vector, types[j]) {
			return c, false
		}
		c.args = append(c.args, duckdb.VectorGetData(vector))
		if validity := duckdb.VectorGetValidity(vector); validity != nil {
			masks = append(masks, column[uint64](validity, words))
		}
	}
	if len(masks) > 0 {
		duckdb.VectorEnsureValidityWritable(output)
		c.valid = column[uint64](duckdb.VectorGetValidity(output), words)
	}
	for _, mask := range masks {
		for i, word := range mask {
			c.valid[i] &= word
		}
	}
	return c, true
}

func holds(vector duckdb.Vector, t table.Type) bool {
	logical := duckdb.VectorGetColumnType(vector)
	defer duckdb.DestroyLogicalType(&logical)
	return duckdb.GetTypeId(logical) == physicalTypes[t.Kind] &&
		(t.Kind != table.KindNumeric || duckdb.DecimalScale(logical) == numericScale && duckdb.DecimalInternalType(logical) == duckdb.TypeHugeInt)
}
