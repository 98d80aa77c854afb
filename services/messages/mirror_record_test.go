package messages

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"example.com/sluice/internal/chat"
	"example.com/sluice/internal/testenv"
)

func TestMirrorRecordsFitTheTopic(t *testing.T) {
	const limit = 1 << 20
	want := chat.Writes{Channel: 1, Made: 2, Buckets: []int32{3}}
	for id := range int64(50) {
		want.Messages = append(want.Messages, chat.Message{ID: id, Content: strings.Repeat("\x00", MaxContentBytes)})
		want.Nonces = append(want.Nonces, chat.Nonce{Message: id, Text: "n"})
	}
	for id := range int64(50_000) {
		want.Deletes = append(want.Deletes, chat.Message{ID: id, Stamp: id})
	}
	got := chat.Writes{Channel: want.Channel, Made: want.Made}
	for _, value := range testenv.Value(mirrorRecords(want, limit)) {
		var record mirrorRecord
		testenv.Must(t, json.Unmarshal(value, &record))
		w := record.Writes
		if len(value) > limit || w.Channel != want.Channel || w.Made != want.Made {
			t.Errorf("a record has %d bytes, channel %d and time %d", len(value), w.Channel, w.Made)
		}
		got.Messages = append(got.Messages, w.Messages...)
		got.Deletes = append(got.Deletes, w.Deletes...)
		got.Nonces = append(got.Nonces, w.Nonces...)
		got.Buckets = append(got.Buckets, w.Buckets...)
	}
	if !reflect.DeepEqual(got, want) {
		t.Error("the records do not add up to the writes")
	}
}
