package features_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/shopspring/decimal"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/testing/protocmp"

	"example.com/sluice/client/sluicev1"
	"example.com/sluice/internal/store"
	"example.com/sluice/internal/table"
	"example.com/sluice/services/features"
)

// call asks through Google's own gRPC client.
func (s *server) call(ctx context.Context, text string) (*sluicev1.GetFeaturesResponse, error) {
	listener := httptest.NewUnstartedServer(s.RPC())
	listener.Config.Protocols = new(http.Protocols)
	listener.Config.Protocols.SetUnencryptedHTTP2(true)
	listener.Start()
	defer listener.Close()
	conn, err := grpc.NewClient("passthrough:///"+listener.Listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	s.must(err)
	defer conn.Close()
	var request sluicev1.GetFeaturesRequest
	var reply sluicev1.GetFeaturesResponse
	s.must(prototext.Unmarshal([]byte(text), &request))
	return &reply, conn.Invoke(ctx, sluicev1.FeatureServiceGetFeaturesProcedure, &request, &reply)
}

func TestGRPCServesManyTablesAndTypes(t *testing.T) {
	s := newServer(t)
	floats, pair := table.ArrayOf(table.Of(table.KindFloat64)), table.StructOf(column("price", table.KindNumeric), column("at", table.KindTimestamp))
	s.fill("typed", 1, 1, table.Schema{column("guild", table.KindInt64), {Name: "embedding", Type: floats}, {Name: "sales", Type: table.ArrayOf(pair)}},
		table.Row{table.Int64(5), table.Array(table.Float64(0.5)), table.Array(table.Struct(table.Numeric(decimal.New(1749, -2)), table.Timestamp(1_000_001)))})
	got, err := s.call(t.Context(), `features: ["spend:total", "typed:embedding", "typed:sales"]
		entities {key: "user_id" value {values {string_value: "u2"} values {string_value: "u1"}}}
		entities {key: "guild" value {values {int64_value: 5} values {string_value: "6"}}}`)
	s.must(err)
	var want sluicev1.GetFeaturesResponse
	s.must(prototext.Unmarshal([]byte(strings.ReplaceAll(`
		features {name: "spend:total" values {} values {float64_value: 2}
			statuses: [FEATURE_STATUS_NULL_VALUE, FEATURE_STATUS_PRESENT] written_micros: [@, @]}
		features {name: "typed:embedding" values {float64s_value {values: 0.5}} values {}
			statuses: [FEATURE_STATUS_PRESENT, FEATURE_STATUS_NOT_FOUND] written_micros: [@, 0]}
		features {name: "typed:sales" values {array_value {values {struct_value {names: ["price", "at"]
				values {string_value: "17.49"} values {timestamp_value {seconds: 1 nanos: 1000}}}}}} values {}
			statuses: [FEATURE_STATUS_PRESENT, FEATURE_STATUS_NOT_FOUND] written_micros: [@, 0]}`, "@", "1735787045678901")), &want))
	if diff := cmp.Diff(&want, got, protocmp.Transform()); diff != "" {
		t.Errorf("the reply (-want +got):\n%s", diff)
	}
	for request, code := range map[string]codes.Code{
		`features: "spend:total" entities {key: "user_id" value {values {}}}`: codes.InvalidArgument,
		`features: "spend:total"`: codes.InvalidArgument,
		`features: "spend:total" entities {key: "user_id" value {values {float64_value: 1}}}`: codes.InvalidArgument,
		`features: "spent:total" entities {key: "user_id" value {values {string_value: ""}}}`: codes.NotFound,
	} {
		if _, err := s.call(t.Context(), request); status.Code(err) != code {
			t.Errorf("%s gave %v, want %v", request, err, code)
		}
	}
}

// slowStore takes a second for each read of rows.
type slowStore struct {
	reads atomic.Int64
}

func (*slowStore) Tables(context.Context) ([]store.Table, error) {
	return []store.Table{{Name: "t", Key: table.Schema{column("id", table.KindInt64)}, Features: table.Schema{column("n", table.KindInt64)}}}, nil
}

func (*slowStore) Checkpoints(context.Context, string) ([]store.Checkpoint, error) { return nil, nil }

func (s *slowStore) Get(ctx context.Context, _ store.Table, keys []table.Row) ([]store.Entity, error) {
	s.reads.Add(1)
	select {
	case <-time.After(time.Second):
		return make([]store.Entity, len(keys)), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func TestHotKeysAreCoalescedAndDeadlinesKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := &slowStore{}
		service := features.New(features.Config{Store: slow})
		post := func(query string, want int) {
			w := httptest.NewRecorder()
			service.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/get-online-features"+query, strings.NewReader(`{"features": ["t:n"], "entities": {"id": [1]}}`)))
			if body, _ := io.ReadAll(w.Body); w.Code != want {
				t.Errorf("%q gave %d %s, want %d", query, w.Code, body, want)
			}
		}
		var burst sync.WaitGroup
		for range 500 {
			burst.Go(func() { post("", http.StatusOK) })
		}
		if burst.Wait(); slow.reads.Load() > 2 {
			t.Errorf("a burst made %d reads", slow.reads.Load())
		}
		began := time.Now()
		if post("?timeout=50ms", http.StatusGatewayTimeout); time.Since(began) != 50*time.Millisecond {
			t.Errorf("the deadline came after %v", time.Since(began))
		}
		post("?timeout=soon", http.StatusBadRequest)
	})
}
