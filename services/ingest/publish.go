package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/client"
)

// One batch is in flight at a time, which bounds both memory and the rows whose fate can be unknown.
const (
	batchRecords = 10_000
	batchBytes   = 2 << 20
)

// publish fills in the receipt whether or not it fails.
func (s *Service) publish(ctx context.Context, t *topic, body io.Reader, o options, receipt *client.Receipt) error {
	in := intake{topic: t, receipt: receipt, skipInvalid: o.skipInvalid, spool: spool{dir: s.config.SpoolDir, limit: s.config.MaxBytes}}
	defer in.spool.close()
	in.meter.lease = s.config.Memory.Lease()
	defer in.meter.lease.Release()
	if err := in.read(body, o); err != nil {
		return err
	}
	if receipt.Invalid > 0 && in.inArray {
		receipt.Notes = append(receipt.Notes, "the input is a JSON array, so each element counts as one line")
	}
	if receipt.Invalid > 0 && !o.skipInvalid {
		return refuse(http.StatusUnprocessableEntity, "%d of %d rows cannot be read; mend them, or set the option skip_invalid (--skip-invalid) to publish the rest",
			receipt.Invalid, receipt.Invalid+in.spool.count)
	}
	// A caller that has gone cannot be told how far we came, so go all the way.
	err := s.send(context.WithoutCancel(ctx), t, &in.spool, receipt)
	if err != nil {
		s.config.Logger.Warn("publishing stopped midway", "topic", t.name, "rows", in.spool.count, "published", receipt.Published, "error", err)
		return fmt.Errorf("publishing stopped after %d of %d rows: %w", receipt.Published, in.spool.count, err)
	}
	return nil
}

func (s *Service) send(ctx context.Context, t *topic, rows *spool, receipt *client.Receipt) error {
	var account account
	producer := s.producer
	if t.ordered {
		producer = s.ordered
	}
	for rows.count > account.settled {
		lines, records, err := rows.batch(t.name, min(rows.count-account.settled, batchRecords))
		if err == nil {
			err = s.produce(ctx, producer, lines, records, &account)
		}
		receipt.Published = account.published
		if err != nil {
			receipt.Accepted, receipt.Unknown = account.accepted, account.unknown
			if rows.count > account.settled {
				receipt.UnsentFrom = account.line + 1
			}
			return err
		}
	}
	return nil
}

func (s *Service) produce(ctx context.Context, producer *kgo.Client, lines []int64, records []*kgo.Record, account *account) error {
	ctx, cancel := context.WithTimeout(ctx, s.config.Patience)
	defer cancel()
	results := producer.ProduceSync(ctx, records...) // in the order of Kafka's answers
	failed := map[*kgo.Record]bool{}
	for _, result := range results {
		if result.Err != nil {
			failed[result.Record] = true
		}
	}
	for i, record := range records {
		account.settle(lines[i], !failed[record])
	}
	switch err := results.FirstErr(); {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no answer came from Kafka within %v", s.config.Patience)
	case err != nil:
		return fmt.Errorf("write to Kafka: %w", err)
	default:
		return nil
	}
}

// account keeps the fate of the rows sent, as ranges of lines. A row that failed is unknown,
// whatever the error, since an earlier attempt at it may have landed.
type account struct {
	settled, published int64
	accepted, unknown  []client.Lines
	// line and acknowledged are of the last row.
	line         int64
	acknowledged bool
}

func (a *account) settle(line int64, acknowledged bool) {
	ranges := &a.unknown
	if acknowledged {
		ranges = &a.accepted
		a.published++
	}
	if a.settled == 0 || a.acknowledged != acknowledged {
		*ranges = append(*ranges, client.Lines{First: line})
	}
	(*ranges)[len(*ranges)-1].Last = line
	a.settled, a.line, a.acknowledged = a.settled+1, line, acknowledged
}
