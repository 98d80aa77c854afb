package features_test

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"example.com/sluice/client"
	"example.com/sluice/internal/table"
	"example.com/sluice/services/features"
)

func TestGet(t *testing.T) {
	s := newServer(t)
	for _, c := range []struct {
		name string
		keys []string
		want string
	}{
		{"spend", []string{"u2", "u1"}, `[[u2 NULL 4611686018427387904] [u1 2 3]] []`},
		{"Derived.User_Spend", []string{"u1", `u1,"`}, `[[u1 2 3]] [spend has no row for {"user_id":"u1,\""}]`},
		{"member", []string{"u1,9007199254740993", `"u1", 9007199254740993`}, `[[u1 9007199254740993 7] [u1 9007199254740993 7]] []`},
		{"member", []string{"u1"}, "has 2 parts; write user_id,guild"},
		{"member", []string{"u1,1\nu2,2"}, "has 2 parts"},
		{"member", []string{"u1,one"}, `key column guild of member: cannot read "one" as INT64`},
		{"derived.user_spent", []string{"u1"}, `did you mean "derived.user_spend"?`},
		{"spend", make([]string, features.MaxEntities+1), "10001 keys"},
	} {
		result, err := s.Get(t.Context(), c.name, c.keys)
		got := fmt.Sprint(result.Rows(), result.Notes())
		if refused, ok := errors.AsType[*features.RequestError](err); ok {
			got = refused.Message
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s %.40q gave %s (error %v), want %s", c.name, c.keys, got, err, c.want)
		}
	}
}

func TestClient(t *testing.T) {
	s := newServer(t)
	s.fill("kinds", 1, 1,
		table.Schema{column("user_id", table.KindString), column("price", table.KindNumeric), column("n", table.KindFloat64), column("seen", table.KindTimestamp)},
		table.Row{table.String("u1"), table.Numeric(decimal.RequireFromString("17.49")), table.Float64(math.Inf(-1)), table.Instant(written)})
	mux := http.NewServeMux()
	mux.Handle(features.Route, s.Service)
	listener := httptest.NewServer(mux)
	defer listener.Close()
	c, err := client.New(listener.URL)
	s.must(err)

	entities := client.Entities{"user_id": {"u1", "u2"}, "guild": {1<<53 + 1, 1}}
	got, err := c.GetFeatures(t.Context(), entities, "member:n", "kinds:price", "kinds:n", "kinds:seen", "spend:total")
	s.must(err)
	for name, want := range map[string]float64{"member:n": 7, "kinds:price": 17.49, "kinds:n": math.Inf(-1), "spend:total": 2} {
		if n, err := got[name][0].Float64(); err != nil || n != want || !got[name][0].Written.Equal(written) {
			t.Errorf("%s is %v (error %v), written %v; want %v", name, n, err, got[name][0].Written, want)
		}
		if _, err := got[name][1].Float64(); err == nil {
			t.Errorf("%s of u2 gave a number, though it is %s", name, got[name][1].Status)
		}
	}
	if seen, err := got["kinds:seen"][0].Time(); err != nil || !seen.Equal(written) {
		t.Errorf("seen is %v (error %v), want %v", seen, err, written)
	}
	if missing := got["member:n"][1]; missing.Status != client.FeatureNotFound || !missing.Written.IsZero() || got["spend:total"][1].Status != client.FeatureNull {
		t.Errorf("u2 has %+v and %+v", missing, got["spend:total"][1])
	}
	_, err = c.GetFeatures(t.Context(), entities, "spent:n")
	if refused, ok := errors.AsType[*client.Error](err); !ok || refused.Status != http.StatusNotFound || !strings.Contains(refused.Message, "did you mean") {
		t.Errorf("a misspelt table gave %v", err)
	}
}
