package features_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"example.com/sluice/internal/admission"
	"example.com/sluice/internal/table"
	"example.com/sluice/services/features"
)

func TestLargeRequestsAreRefusedWhileMemoryIsInUse(t *testing.T) {
	const size = 16 << 20
	s, pool := newServer(t), admission.NewPool(size)
	s.Service = features.New(features.Config{Store: s.store, Memory: pool})
	s.fill("notes", 1, 1, table.Schema{column("user_id", table.KindString), column("text", table.KindString)},
		table.Row{table.String("u1"), table.String(strings.Repeat("x", 500_000))})
	ask := func(feature string, entities int) string {
		return `{"features": ["` + feature + `"], "entities": {"user_id": [` + strings.Repeat(`"u1",`, entities-1) + `"u1"]}}`
	}
	large := []string{ask("spend:n", 5000), ask("notes:text", 2), ask("spend:n", 1) + strings.Repeat(" ", 1<<20)}

	first, second := pool.Lease(), pool.Lease()
	s.must(first.Grow(size / 2))
	s.must(second.Grow(size / 4))
	for _, body := range large {
		s.refuses(body, http.StatusTooManyRequests, "try again")
	}
	s.expect(ask("spend:n", 1), `user_id ["u1"] [PRESENT]`, `n [3] [PRESENT]`)
	for _, body := range []string{
		`{"features": ["notes:text"], "entities": {"user_id": {"values": [{"string_value": "u1"}]}}}`,
		`{}` + strings.Repeat(" ", 1<<20),
	} {
		w, call := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, features.RPCRoute+"GetFeatures", strings.NewReader(body))
		call.Header.Set("Content-Type", "application/json")
		s.RPC().ServeHTTP(w, call)
		if w.Code != http.StatusTooManyRequests {
			t.Errorf("the RPC gave %d %.200s", w.Code, w.Body)
		}
	}

	first.Release()
	for _, body := range append(large, large...) {
		if status, reply := s.post(body); status != http.StatusOK {
			t.Errorf("with memory free, got %d %.200s", status, reply)
		}
	}
}
