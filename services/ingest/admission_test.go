package ingest_test

import (
	"net/http"
	"strings"
	"testing"

	"example.com/sluice/internal/admission"
	"example.com/sluice/internal/kafka/kafkatest"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/services/ingest"
)

func TestLargeRequestsAreRefusedWhileMemoryIsInUse(t *testing.T) {
	const size = 16 << 20
	pool := admission.NewPool(size)
	f := startWith(t, ingest.Config{Kafka: kafkatest.Embedded(t), Topics: []ingest.Topic{clicks(1)}, Memory: pool})
	first, second := pool.Lease(), pool.Lease()
	testenv.Must(t, first.Grow(size/2))
	testenv.Must(t, second.Grow(size/4))
	many := clickLines(2, 10_000)
	for _, rows := range []string{many, `[{"id": 1, "page": "` + strings.Repeat("x", 200_000) + `"}]`} {
		_, err := f.publish("clicks", rows, options{})
		wantRefusal(t, err, http.StatusTooManyRequests, "nothing was published")
	}
	testenv.Value(f.publish("clicks", clickLines(1, 1), options{}))
	first.Release()
	testenv.Value(f.publish("clicks", many, options{}))
	same(t, f.all("clicks"), clickLines(1, 10_000))
}
