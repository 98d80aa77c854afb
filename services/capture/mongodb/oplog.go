package mongodb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"example.com/sluice/services/capture"
)

func position(ts bson.Timestamp) uint64 { return uint64(ts.T)<<32 | uint64(ts.I) }

func timestamp(position uint64) bson.Timestamp {
	return bson.Timestamp{T: uint32(position >> 32), I: uint32(position)}
}

// mark names an oplog entry. A timestamp counts whole seconds, so another server, or this one after a restore,
// may have an entry with the same. The time by the wall clock, in milliseconds, tells them apart.
type mark struct {
	TS   bson.Timestamp `bson:"ts"`
	Wall bson.DateTime  `bson:"wall"`
}

// markFormat begins with its version.
const markFormat = "1/%d.%d/%d"

func parseMark(resume string) (m mark, err error) {
	if _, err := fmt.Sscanf(resume, markFormat, &m.TS.T, &m.TS.I, &m.Wall); err != nil || m.boundary().Resume != resume {
		return mark{}, fmt.Errorf("%w: %.60q is not a place in MongoDB's oplog that this release knows", capture.ErrGap, resume)
	}
	return m, nil
}

func (m mark) position() uint64 { return position(m.TS) }

// boundary returns the place just after the entry.
func (m mark) boundary() capture.Boundary {
	return capture.Boundary{Commit: m.position() + 1, Resume: fmt.Sprintf(markFormat, m.TS.T, m.TS.I, int64(m.Wall))}
}

var markFields = bson.D{{Key: "ts", Value: 1}, {Key: "wall", Value: 1}}

// findEntry returns the zero mark if no entry matches.
func (s *source) findEntry(ctx context.Context, filter bson.D) (m mark, err error) {
	switch err := s.oplog.FindOne(ctx, filter, options.FindOne().SetProjection(markFields)).Decode(&m); {
	case hasCode(err, codeUnauthorized):
		return m, errors.New("the user may not read local.oplog.rs, by which a gap is noticed; `sluice doctor` prints the command that allows it")
	case err != nil && !errors.Is(err, mongo.ErrNoDocuments):
		return m, fmt.Errorf("read the oplog: %w", err)
	}
	return m, nil
}

func (s *source) entryAt(ctx context.Context, ts bson.Timestamp) (mark, error) {
	return s.findEntry(ctx, bson.D{{Key: "ts", Value: ts}})
}

func (s *source) oldestEntry(ctx context.Context) (mark, error) { return s.findEntry(ctx, bson.D{}) }

// confirm returns ErrGap unless the oplog has the entry. A change stream alone would not do: it resumes without
// complaint on any oplog that begins early enough.
func (s *source) confirm(ctx context.Context, m mark) error {
	found, err := s.entryAt(ctx, m.TS)
	if err != nil || found == m {
		return err
	}
	oldest, err := s.oldestEntry(ctx)
	if err != nil {
		return err
	}
	when := m.Wall.Time().UTC().Format(time.RFC3339)
	if oldest.position() > m.position() {
		return fmt.Errorf("%w: capture has read up to %s, and the oplog now begins at %s", capture.ErrGap, when, oldest.Wall.Time().UTC().Format(time.RFC3339))
	}
	return fmt.Errorf("%w: the oplog lacks the entry of %s that capture read last, so the server was restored or is another one", capture.ErrGap, when)
}

func (s *source) Attach(ctx context.Context, _ capture.Reader, resume string) (capture.Boundary, error) {
	from, err := retry(ctx, func(ctx context.Context) (mark, error) {
		if resume == "" {
			return s.present(ctx)
		}
		m, err := parseMark(resume)
		if err != nil {
			return m, err
		}
		return m, s.confirm(ctx, m)
	})
	if err != nil {
		return capture.Boundary{}, err
	}
	s.from = from
	s.streamed.Store(from.position())
	return from.boundary(), nil
}

// present returns an entry that no election can undo, and that no write from before the call follows.
// It waits for a majority to take those writes, since their clients may not have.
func (s *source) present(ctx context.Context) (mark, error) {
	var answered uint64
	for {
		h, err := s.hello(ctx)
		if err != nil {
			return mark{}, err
		}
		answered = cmp.Or(answered, position(h.LastWrite.OpTime.TS))
		if safe := h.LastWrite.MajorityOpTime.TS; position(safe) >= answered {
			if m, err := s.entryAt(ctx, safe); err != nil || m != (mark{}) {
				return m, err
			}
		}
		if !pause(ctx) {
			return mark{}, errors.New("the latest writes have not reached a majority of the replica set; check its members with rs.status()")
		}
	}
}

// Head counts writes that a majority has yet to take, since their clients may have been answered. If an election
// undoes them, the entries that a primary writes when it is elected or idle carry the stream past.
func (s *source) Head(ctx context.Context) (uint64, error) {
	h, err := retry(ctx, s.hello)
	if err != nil {
		return 0, fmt.Errorf("ask MongoDB for its last write: %w", err)
	}
	last := position(h.LastWrite.OpTime.TS)
	s.wanted.Store(last)
	return last + 1, nil
}

func (*source) Release(capture.Boundary) {}
