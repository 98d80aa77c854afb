package campaign

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/kafka"
)

// poison sends what Sluice cannot apply, and checks that it is accounted for.
type poison struct {
	*bank
	recording sync.Mutex
	// records says, by each record's value, whether Kafka acknowledged it.
	records map[string]bool
	// prices counts the rows of the table prices. Each begins with a note that is too long, and is then mended.
	prices int
}

// undecodable begins the values of poison records: no framing, a schema that does not exist, a number that never ends.
var undecodable = []string{"{", "\x00\x7f\xff\xff\xff", "\x00\x00\x00\x00\x01" + strings.Repeat("\xff", 11)}

func (s *system) produce(ctx context.Context, record *kgo.Record) error {
	producer, err := kgo.NewClient(kgo.SeedBrokers(s.brokers...), kgo.AllowIdempotentProduceCancellation())
	if err != nil {
		return err
	}
	defer producer.Close()
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	return producer.ProduceSync(ctx, record).FirstErr()
}

// sendRecords returns once Kafka has acknowledged a poison record of each form.
func (p *poison) sendRecords(ctx context.Context, topic string) (err error) {
	for _, form := range undecodable {
		err = errors.Join(err, persist(ctx, func() error {
			p.recording.Lock()
			value := fmt.Sprint(form, "poison ", len(p.records))
			p.records[value] = false
			p.recording.Unlock()
			err := p.produce(ctx, &kgo.Record{Topic: p.prefix + topic, Key: []byte("1"), Value: []byte(value)})
			p.recording.Lock()
			defer p.recording.Unlock()
			p.records[value] = err == nil
			return err
		}))
	}
	return err
}

// sendRow commits a row that no record can hold. Once status tells of it, it does as an operator would.
func (p *poison) sendRow(ctx context.Context, hold time.Duration) error {
	p.recording.Lock()
	p.prices++
	id := p.prices
	p.recording.Unlock()
	setNote := func(length int) error {
		const upsert = "INSERT INTO prices VALUES (%d, 1.25, repeat('x', %d)) ON CONFLICT (id) DO UPDATE SET note = excluded.note"
		return persist(ctx, func() error { return p.execPostgres(ctx, fmt.Sprintf(upsert, id, length)) })
	}
	if err := setNote(kafka.MaxRecordBytes); err != nil {
		return err
	}
	if err := persist(ctx, func() error { return p.reportsHold(ctx) }); err != nil {
		return breach{nothingInSilence, "status does not tell of a row that is too long: " + err.Error()}
	}
	sleep(ctx, hold)
	err := setNote(1)
	// Reading the accounts again too lets other faults meet the snapshot of a busy table.
	for _, table := range []string{"bank.prices", "bank.accounts"} {
		err = errors.Join(err, persist(ctx, func() error {
			ctx, cancel := context.WithTimeout(ctx, callPatience)
			defer cancel()
			_, err := control.Snapshot.Call(ctx, p.control(p.running("capture")[0]), control.Target{Name: table})
			return err
		}))
	}
	return err
}

func (p *poison) reportsHold(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 3*callPatience)
	defer cancel()
	parts, err := control.Status.Call(ctx, p.control(p.warehouse()), struct{}{})
	held := func(part control.Part) bool {
		return part.State == "held" && strings.Contains(part.Detail, "a record holds under")
	}
	if err == nil && !slices.ContainsFunc(parts, held) {
		err = fmt.Errorf("it shows %+v", parts)
	}
	return err
}

func (p *poison) look(ctx context.Context, v *verdicts, final bool) (time.Time, error) {
	view, err := queryValue[struct {
		Letters []struct {
			Value []byte
			Cause string
		}
		Prices []string
	}](ctx, p.system, `SELECT STRUCT(ARRAY(SELECT AS STRUCT value, cause FROM meta.dead_letters) AS letters,
		ARRAY(SELECT IFNULL(CAST(price AS STRING), 'NULL') FROM bank.prices) AS prices)`)
	if err != nil {
		return time.Time{}, err
	}
	p.recording.Lock()
	defer p.recording.Unlock()
	for _, price := range view.Prices {
		v.expect(nothingInSilence, price == "1.25", "a price was loaded as %s", price)
	}
	letters := map[string]int{}
	for _, letter := range view.Letters {
		_, sent := p.records[string(letter.Value)]
		letters[string(letter.Value)]++
		v.expect(nothingInSilence, sent && letter.Cause != "", "the dead letter %q, with the cause %q, is not one that was sent", letter.Value, letter.Cause)
		v.expect(exactlyOnce, letters[string(letter.Value)] == 1, "the record %q made two dead letters", letter.Value)
	}
	if final {
		v.expect(nothingInSilence, len(view.Prices) == p.prices, "%d of %d mended prices were loaded", len(view.Prices), p.prices)
		for value, acknowledged := range p.records {
			v.expect(nothingInSilence, !acknowledged || letters[value] > 0, "the record %q left no dead letter", value)
		}
	}
	return time.Now(), nil
}
