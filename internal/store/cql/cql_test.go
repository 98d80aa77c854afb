package cql

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/shopspring/decimal"

	"example.com/sluice/internal/store"
	"example.com/sluice/internal/store/storetest"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
)

func mustOpen(t *testing.T, keyspace string) *Store {
	t.Helper()
	s, err := Open(t.Context(), Config{Hosts: testenv.Cassandra(t), Keyspace: keyspace, Logger: testenv.Logger(t)})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestConformance(t *testing.T) {
	keyspace := testenv.Keyspace(t)
	other := mustOpen(t, keyspace)
	defer other.Close()
	storetest.Run(t, storetest.Backend{
		Open: func(t *testing.T) store.Features { return mustOpen(t, keyspace) },
		Exec: func(t *testing.T, statement string) {
			if err := other.query(t.Context(), statement).Exec(); err != nil {
				t.Fatal(err)
			}
		},
	})
}

// The server's own parser and JSON writer stand in for another client, so our codec is not its own judge.
func TestRowsAreReadableByPlainCQL(t *testing.T) {
	s := mustOpen(t, testenv.Keyspace(t))
	defer s.Close()
	column := func(name string, kind table.Kind) table.Column { return table.Column{Name: name, Type: table.Of(kind)} }
	defined, err := s.Define(t.Context(), store.Table{
		Name: "Spend", Generation: 1,
		Key: table.Schema{column("UserID", table.KindString), column("price", table.KindNumeric)},
		Features: table.Schema{
			column("born", table.KindDate), column("wakes", table.KindTime), column("seen", table.KindTimestamp), column("raw", table.KindBytes),
			{Name: "tags", Type: table.ArrayOf(table.StructOf(column("Name", table.KindString), column("weight", table.KindFloat64)))},
		},
	}, false)
	if err != nil {
		t.Fatal(err)
	}
	stamp := time.Now().UnixMicro()
	err = s.Apply(t.Context(), defined, []store.Write{{
		Key: table.Row{table.String("u1"), table.Numeric(decimal.RequireFromString("-1.28"))}, Stamp: stamp,
		Values: table.Row{table.Date(-1), table.Time(1), table.Timestamp(-5), table.Bytes(nil), table.Array(table.Struct(table.String("a"), table.Float64(0.5)))},
	}})
	if err != nil {
		t.Fatal(err)
	}
	const where = ` FROM Spend WHERE UserID = 'u1' AND price = -1.28`
	got, err := texts(s.query(t.Context(), `SELECT JSON price, born, wakes, seen, raw, tags`+where))
	want := []string{`{"price": -1.28, "born": "1969-12-31", "wakes": "00:00:00.000001000", "seen": -5, "raw": "0x", "tags": [{"name": "a", "weight": 0.5}]}`}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v; row (-want +got):\n%s", err, diff)
	}
	var written int64
	if err := s.query(t.Context(), `SELECT WRITETIME(born)`+where).Scan(&written); err != nil || written != stamp {
		t.Errorf("write time is %d (error %v), want the stamp %d", written, err, stamp)
	}
	var replication map[string]string
	err = s.query(t.Context(), `SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = ?`, s.keyspace).Scan(&replication)
	wantReplication := map[string]string{"class": "org.apache.cassandra.locator.NetworkTopologyStrategy", "datacenter1": "1"}
	if diff := cmp.Diff(wantReplication, replication); err != nil || diff != "" {
		t.Errorf("error %v; replication (-want +got):\n%s", err, diff)
	}
}

// Any client can write to the tables, so decode must survive any cell.
func FuzzDecode(f *testing.F) {
	columns, rows := storetest.Samples()
	for _, row := range rows {
		for i, v := range row {
			f.Add(uint8(i), []byte(encode(v)))
		}
	}
	f.Add(uint8(3), wire.AppendUint64(nil, math.MaxInt64))
	f.Fuzz(func(t *testing.T, column uint8, data []byte) {
		of := columns[int(column)%len(columns)].Type
		v, err := decode(of, data)
		if err != nil {
			return
		}
		if again, err := decode(of, encode(v)); err != nil || !again.Equal(v) {
			t.Errorf("%s %v came back as %v, error %v", of, v, again, err)
		}
	})
}
