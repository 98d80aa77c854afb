package engine

/*
void sluiceCall(void *, void *, void *);
*/
import "C"

import (
	"fmt"
	"strings"
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"
	lru "github.com/hashicorp/golang-lru/v2"

	"example.com/sluice/internal/sql/builtin"
	"example.com/sluice/internal/sql/render"
	"example.com/sluice/internal/table"
)

// registerFunctions makes package builtin callable from SQL. There is one DuckDB function for each result
// type, which takes a struct of a builtin.Signature and the arguments. They live in the system catalog, which is not stored.
func (db *DB) registerFunctions() error {
	conn, err := db.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	parameter := duckdb.CreateLogicalType(duckdb.TypeAny)
	defer duckdb.DestroyLogicalType(&parameter)
	for name, t := range render.DuckDBCallbacks() {
		function, result := duckdb.CreateScalarFunction(), logicalType(t)
		duckdb.ScalarFunctionSetName(function, name)
		duckdb.ScalarFunctionAddParameter(function, parameter)
		duckdb.ScalarFunctionSetReturnType(function, result)
		duckdb.ScalarFunctionSetSpecialHandling(function)
		duckdb.ScalarFunctionSetFunction(function, C.sluiceCall)
		state := duckdb.RegisterScalarFunction(conn.handle, function)
		duckdb.DestroyScalarFunction(&function)
		duckdb.DestroyLogicalType(&result)
		if state == duckdb.StateError {
			return fmt.Errorf("open DuckDB: cannot register the function %s", name)
		}
	}
	return nil
}

//export sluiceCall
func sluiceCall(info, input, output unsafe.Pointer) {
	defer func() { // a panic must not unwind through DuckDB
		if cause := recover(); cause != nil {
			setError(info, fmt.Sprint("a SQL function failed, which is a fault in Sluice: ", cause))
		}
	}()
	if err := call(duckdb.DataChunk{Ptr: input}, duckdb.Vector{Ptr: output}); err != nil {
		setError(info, err.Error())
	}
}

// setError spells out NUL, at which DuckDB would cut the message short.
func setError(info unsafe.Pointer, message string) {
	message = strings.ReplaceAll(message, "\x00", `\x00`)
	duckdb.ScalarFunctionSetError(duckdb.FunctionInfo{Ptr: info}, ownError+message+ownError)
}

func call(input duckdb.DataChunk, output duckdb.Vector) error {
	size := int(duckdb.DataChunkGetSize(input))
	if size == 0 {
		return nil
	}
	fields := duckdb.DataChunkGetVector(input, 0)
	f, err := lookUp(string(element[text](duckdb.VectorGetData(duckdb.StructVectorGetChild(fields, 0)), 0).bytes()))
	if err != nil {
		return err
	}
	args := make([]duckdb.Vector, len(f.Args))
	for j := range args {
		args[j] = duckdb.StructVectorGetChild(fields, duckdb.IdxT(j+1))
	}
	var one func(i int) error
	general := func(i int) (err error) {
		if one == nil {
			if one, err = byRow(f.Function, args, output); err != nil {
				return err
			}
		}
		return one(i)
	}
	if f.kernel != nil {
		if c, ok := openChunk(size, args, output, f.Args); ok {
			return f.kernel(c, general)
		}
	}
	for i := range size {
		if err := general(i); err != nil {
			return err
		}
	}
	return nil
}

// byRow returns what computes one row of a call.
func byRow(f *builtin.Function, inputs []duckdb.Vector, output duckdb.Vector) (_ func(i int) error, err error) {
	readers := make([]reader, len(f.Args))
	for j, t := range f.Args {
		if readers[j], err = newReader(inputs[j], t); err != nil {
			return nil, err
		}
	}
	write, args := newWriter(output, f.Result), make([]table.Value, len(readers))
	return func(i int) (err error) {
		for j, read := range readers {
			if args[j], err = read(i); err != nil {
				return err
			}
		}
		result, err := f.Call(args)
		if err != nil {
			return err
		}
		return write(i, result)
	}, nil
}

// function has a kernel if there is one for its signature.
type function struct {
	*builtin.Function
	kernel kernel
}

var functions, _ = lru.New[string, function](1024) // fails only for a size below 1

func lookUp(encoded string) (function, error) {
	if f, ok := functions.Get(encoded); ok {
		return f, nil
	}
	decoded, err := builtin.Decode(encoded)
	if err != nil {
		return function{}, err
	}
	f := function{decoded, kernelFor(decoded.Signature)}
	functions.Add(encoded, f)
	return f, nil
}
