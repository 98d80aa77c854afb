package feature

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Any Kafka client can write to the topic, so a header that parses must be one that can be written again.
func FuzzParseHeader(f *testing.F) {
	f.Add("1", "5", endHeader, "true")
	f.Add("1", "5", confirmHeader, `{"at": 4, "ttl_ns": 1000}`)
	f.Add("1", "5", beginHeader, `{"table": {"name": "t", "model": "a.b", "key": [{"name": "id", "type": {"kind": "INT64"}}]}, "partitions": 4}`)
	f.Add("1", "5", beginHeader, `{}`)
	f.Add("", "-1", "other", "")
	f.Fuzz(func(t *testing.T, format, stamp, key, value string) {
		h, err := ParseHeader([]kgo.RecordHeader{
			{Key: formatHeader, Value: []byte(format)}, {Key: stampHeader, Value: []byte(stamp)}, {Key: key, Value: []byte(value)},
		})
		if err != nil {
			return
		}
		headers, err := h.Encode()
		if err != nil {
			t.Fatal(err)
		}
		again, err := ParseHeader(headers)
		if diff := cmp.Diff(h, again, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Errorf("error %v; header (-first +second):\n%s", err, diff)
		}
	})
}
