package load

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/erasure"
	"example.com/sluice/internal/event"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// lettersAtOnce bounds the statement that drops them.
const lettersAtOnce = 100

// eraseLetters drops those of erased subjects, settled or not, and counts again those that wait.
func (l *topicLoader) eraseLetters(ctx context.Context) (dropped int64, _ error) {
	var found []warehouse.DeadLetter
	decoder := event.NewDecoder(l.Registry, l.topic.Schema, l.topic.Codec, nil)
	for letter, err := range readLetters(ctx, l.Config, letterFilter{topic: l.topic.Name, table: l.topic.Table.Name, settledToo: true}, 0) {
		if err != nil {
			return 0, err
		}
		if erased, err := l.isErased(ctx, decoder, letter.record()); err != nil {
			return 0, err
		} else if erased {
			found = append(found, warehouse.DeadLetter{Topic: l.topic.Name, Partition: letter.Partition, Offset: letter.Offset, Logged: letter.Logged})
		}
	}
	for some := range slices.Chunk(found, lettersAtOnce) {
		if err := l.Warehouse.DropLetters(ctx, some); err != nil {
			return 0, err
		}
	}
	l.progress.Letters = 0
	for letter, err := range WaitingLetters(ctx, l.Config, l.topic, 0) {
		if err != nil {
			return 0, err
		}
		if !letter.fromOutbox() {
			l.progress.Letters++
		}
	}
	return int64(len(found)), nil
}

// withoutErased keeps the records of erased subjects from becoming dead letters.
func (l *topicLoader) withoutErased(ctx context.Context, rejected []rejection) (kept []rejection, _ error) {
	if l.erasures == 0 || len(rejected) == 0 {
		return rejected, nil
	}
	decoder := event.NewDecoder(l.Registry, l.topic.Schema, l.topic.Codec, nil)
	for _, r := range rejected {
		if erased, err := l.isErased(ctx, decoder, r.record); err != nil {
			return nil, err
		} else if !erased {
			kept = append(kept, r)
		}
	}
	return kept, nil
}

// isErased reads a record as it was written, or failing that, as text.
func (l *topicLoader) isErased(ctx context.Context, decoder *event.Decoder, r *kgo.Record) (_ bool, err error) {
	if l.erased == nil {
		if l.erased, err = erasure.Read(ctx, l.Warehouse); err != nil {
			return false, err
		}
	}
	text, err := decoder.AppendJSON(ctx, nil, r.Value)
	if errors.Is(err, avro.ErrUndecodable) {
		text = r.Value
	} else if err != nil {
		return false, err
	}
	key := l.events.keyColumns
	return len(key) == 1 && l.erased.Has(l.topic.Erasure, key, table.Row{table.String(string(r.Key))}) ||
		l.erased.Mentions(l.topic.Erasure, slices.Concat(r.Key, []byte(" "), text)), nil
}
