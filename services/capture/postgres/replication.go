package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"example.com/sluice/services/capture"
)

// feedbackInterval is well within wal_sender_timeout.
const feedbackInterval = 10 * time.Second

// replication is the connection that holds the slot. The stream only reads it. A goroutine of its own does the
// writing, so that PostgreSQL hears from it even while the stream waits for Kafka.
type replication struct {
	conn *pgconn.PgConn
	// lineage and publications are in every resume token.
	lineage, publications string
	from                  pglogrepl.LSN
	// forked says that the resume token was of an earlier timeline.
	forked bool

	released atomic.Uint64
	prompts  chan struct{}
	stop     chan struct{}
	feedback sync.WaitGroup
}

func (r *replication) boundary(at pglogrepl.LSN) capture.Boundary {
	return capture.Boundary{Commit: uint64(at), Resume: token{r.lineage, at.String(), r.publications}.String()}
}

// receive returns the server's next message of the stream, which is valid until the next call.
func (r *replication) receive() ([]byte, error) {
	for {
		received, err := r.conn.Frontend().Receive()
		switch message := received.(type) {
		case *pgproto3.ErrorResponse:
			return nil, pgconn.ErrorResponseToPgError(message)
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			return nil, errors.New("PostgreSQL has ended the stream")
		case *pgproto3.CopyData:
			if len(message.Data) == 0 {
				return nil, errMalformed
			}
			if message.Data[0] == pglogrepl.PrimaryKeepaliveMessageByteID && message.Data[len(message.Data)-1] != 0 {
				r.prompt() // it ends by asking for a reply
			}
			return message.Data, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// unwrap returns the pgoutput message in one of the stream's, or for a keepalive, how far the server has read.
func unwrap(data []byte) (message []byte, end pglogrepl.LSN, _ error) {
	if data[0] != pglogrepl.XLogDataByteID {
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		return nil, keepalive.ServerWALEnd, err
	}
	logged, err := pglogrepl.ParseXLogData(data[1:])
	if err != nil || len(logged.WALData) == 0 {
		return nil, 0, errMalformed
	}
	return logged.WALData, 0, nil
}

func (r *replication) startFeedback() {
	r.prompts, r.stop = make(chan struct{}, 1), make(chan struct{})
	r.released.Store(uint64(r.from))
	r.feedback.Go(func() {
		// A connection that cannot be written fails the stream's next read too.
		for r.report() == nil {
			select {
			case <-r.prompts:
			case <-time.After(feedbackInterval):
			case <-r.stop:
				return
			}
		}
	})
}

// report asks for a reply, which says how far the server has read even if it found nothing to send.
func (r *replication) report() error {
	status := pglogrepl.StandbyStatusUpdate{WALWritePosition: pglogrepl.LSN(r.released.Load()), ReplyRequested: true}
	return pglogrepl.SendStandbyStatusUpdate(context.Background(), r.conn, status)
}

func (r *replication) prompt() {
	select {
	case r.prompts <- struct{}{}:
	default:
	}
}

func (s *source) Release(through capture.Boundary) {
	s.replication.released.Store(through.Commit)
	s.replication.prompt()
}

// detach reports the last release, and gives the server a moment to take it and let go of the slot.
func (s *source) detach() {
	r := s.replication
	if r == nil {
		return
	}
	s.replication = nil
	socket := r.conn.Conn()
	defer socket.Close()
	_ = socket.SetDeadline(time.Now().Add(closePatience)) // fails only if the socket is closed
	close(r.stop)
	r.feedback.Wait()
	if r.report() == nil {
		r.conn.Frontend().Send(&pgproto3.Terminate{})
		if r.conn.Frontend().Flush() == nil {
			_, _ = io.Copy(io.Discard, socket) // the next start reports the release again
		}
	}
}

// headQuery writes nothing to an idle server. On a busy one, the end of the log may not be flushed, and so not be
// streamed, for a long time. Then it commits an empty message, which flushes all before it.
const headQuery = `SELECT CASE WHEN pg_current_wal_flush_lsn() >= head THEN head ELSE pg_logical_emit_message(true, 'sluice', '') END::text,
	pg_current_snapshot()::text FROM pg_current_wal_insert_lsn() head`

func (s *source) Head(ctx context.Context) (uint64, error) {
	ctx, done := s.control(ctx)
	defer done()
	var text, snapshot string
	if err := s.conn.QueryRow(ctx, headQuery).Scan(&text, &snapshot); err != nil {
		return 0, fmt.Errorf("find the end of PostgreSQL's log: %w", err)
	}
	now, err := parseMoment(snapshot)
	if err != nil {
		return 0, err
	}
	s.pending.forget(now)
	head, err := pglogrepl.ParseLSN(text)
	return uint64(head), err
}
