package mongodb

import (
	"context"
	"encoding/base64"
	"errors"
	"math"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"

	"example.com/sluice/internal/table"
	"example.com/sluice/services/capture"
)

// cursorVersion begins a row's cursor. The rest is the type and the bytes of its _id, in base64.
const cursorVersion = "1/"

func cursorOf(id bson.RawValue) string {
	return cursorVersion + base64.RawStdEncoding.EncodeToString(append([]byte{byte(id.Type)}, id.Value...))
}

func parseCursor(cursor string) (bson.RawValue, error) {
	text, known := strings.CutPrefix(cursor, cursorVersion)
	if raw, err := base64.RawStdEncoding.DecodeString(text); known && err == nil && len(raw) > 0 {
		if id := (bson.RawValue{Type: bson.Type(raw[0]), Value: raw[1:]}); id.Validate() == nil {
			return id, nil
		}
	}
	return bson.RawValue{}, errors.New("its cursor is not a place in a collection that this release knows; ask for a new snapshot")
}

var idOrder = bson.D{{Key: "_id", Value: 1}}

// ReadChunk reads only what a majority has, as the stream does, so no election can undo a row.
func (s *source) ReadChunk(ctx context.Context, request capture.ChunkRequest) (capture.Chunk, error) {
	chunk, err := retry(ctx, func(ctx context.Context) (capture.Chunk, error) {
		h, err := s.hello(ctx)
		if err != nil {
			return capture.Chunk{}, err
		}
		session, err := s.client.StartSession()
		if err != nil {
			return capture.Chunk{}, err
		}
		defer session.EndSession(ctx)
		// The read waits for this time. The stream's counts in case the server has just been deposed.
		after := timestamp(max(position(h.LastWrite.OpTime.TS), s.streamed.Load()))
		if err := session.AdvanceOperationTime(&after); err != nil {
			return capture.Chunk{}, err
		}
		return s.read(mongo.NewSessionContext(ctx, session), request)
	})
	if hasCode(err, codeUnauthorized) {
		err = s.explain(ctx, "read the collection", err)
	}
	return chunk, err
}

func (s *source) read(ctx context.Context, request capture.ChunkRequest) (capture.Chunk, error) {
	name := request.Table.Name.Table
	r := reading{
		from: s.db.Collection(name, options.Collection().SetReadConcern(readconcern.Majority())), fields: s.config.Fields[name],
		maxRows: min(max(request.MaxRows, 1), 1<<30), maxBytes: max(request.MaxBytes, 1), convert: converter{concealment: s.concealmentOf(name)},
	}
	var err error
	if len(request.Only) > 0 {
		err = r.only(ctx, request.Only)
	} else {
		err = r.after(ctx, request.After)
	}
	chunk := capture.Chunk{Rows: r.rows, Last: !r.more}
	if !r.last.IsZero() {
		chunk.Cursor = cursorOf(r.last)
	}
	return chunk, err
}

// branch shares its source's pool of connections.
type branch struct{ *source }

func (branch) Close() {}

// Branch implements [capture.Brancher].
func (s *source) Branch(context.Context) (capture.Branch, error) { return branch{s}, nil }

// EstimateRows implements [capture.Estimator].
func (s *source) EstimateRows(ctx context.Context, name capture.TableName) (int64, error) {
	return s.db.Collection(name.Table).EstimatedDocumentCount(ctx)
}

// reading gathers the rows of a chunk.
type reading struct {
	from              *mongo.Collection
	fields            []Field
	maxRows, maxBytes int
	convert           converter

	rows []table.Row
	size int
	// last is the _id of the last row, of this chunk or the one before, and more says that another follows.
	last bson.RawValue
	more bool
}

func (r *reading) only(ctx context.Context, cursors []string) (err error) {
	ids := make([]bson.RawValue, len(cursors))
	for i, cursor := range cursors {
		if ids[i], err = parseCursor(cursor); err != nil {
			return err
		}
	}
	r.maxRows, r.maxBytes = len(ids), math.MaxInt
	return r.find(ctx, bson.M{"_id": bson.M{"$in": ids}}, options.Find())
}

func (r *reading) after(ctx context.Context, cursor string) (err error) {
	if cursor == "" {
		return r.find(ctx, bson.M{}, options.Find())
	}
	if r.last, err = parseCursor(cursor); err != nil {
		return err
	}
	// $gt would match only values of the cursor's own type. A bound on the index goes on to the others,
	// though it stops short of MaxKey.
	if r.last.Type != bson.TypeMaxKey {
		err = r.find(ctx, bson.M{}, options.Find().SetMin(bson.M{"_id": r.last}))
	}
	if err != nil || r.more {
		return err
	}
	return r.find(ctx, bson.M{"_id": bson.MaxKey{}}, options.Find())
}

func (r *reading) find(ctx context.Context, filter bson.M, settings *options.FindOptionsBuilder) error {
	limit := r.maxRows + 2 // the cursor's own row, and one that shows whether more follow
	documents, err := r.from.Find(ctx, filter, settings.SetSort(idOrder).SetHint(idOrder).SetLimit(int64(limit)).SetBatchSize(int32(limit)))
	if err != nil {
		return err
	}
	defer documents.Close(ctx)
	for documents.Next(ctx) {
		id := documents.Current.Lookup("_id")
		if id.Equal(r.last) {
			continue
		}
		if r.more = len(r.rows) >= r.maxRows || r.size >= r.maxBytes; r.more {
			return nil
		}
		row, err := r.convert.row(documents.Current, r.fields)
		if err != nil {
			return err
		}
		r.rows, r.size, r.last = append(r.rows, row), r.size+row.Size(), bson.RawValue{Type: id.Type, Value: slices.Clone(id.Value)}
	}
	return documents.Err()
}
