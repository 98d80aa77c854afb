package mongodb_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/services/capture"
	"example.com/sluice/services/capture/capturetest"
	"example.com/sluice/services/capture/mongodb"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	capturetest.Run(t, func(t *testing.T) capturetest.Database {
		d := &database{}
		if strings.Contains(t.Name(), "/Gap/") { // the oplog is the whole server's
			d.server = newReplicaSet(t, 1, tinyOplog...)[0]
			d.url, d.db = d.server.url(), d.server.db()
		} else {
			d.url, d.db = testenv.MongoDB(t)
		}
		return d
	})
}

type database struct {
	url    string
	db     *mongo.Database
	server *server
}

var _ capturetest.Documents = (*database)(nil)

func (*database) Documents() {}

func (d *database) Open(ctx context.Context) (capture.Source, error) {
	var fields []mongodb.Field
	for _, c := range capturetest.Columns {
		fields = append(fields, mongodb.Field{Name: c.Name, Path: c.Name, Type: c.Type})
	}
	return mongodb.Opener(mongodb.Config{URL: d.url, Fields: map[string][]mongodb.Field{"accounts": fields, "ledger": fields, "accruals": fields}})(ctx)
}

func (d *database) Create(name string, _ bool) error {
	return d.db.CreateCollection(context.Background(), name)
}

type entry struct {
	Key    string  `bson:"_id,omitempty"`
	ID     int64   `bson:"id"`
	Amount *int64  `bson:"amount"`
	Note   *string `bson:"note,omitempty"`
}

func entryOf(step capturetest.Step) entry {
	e := entry{ID: step.Row[0].Int64()}
	if step.Table != "ledger" {
		e.Key = step.Row[0].String()
	}
	if !step.Row[1].IsNull() {
		e.Amount, e.Note = new(step.Row[1].Int64()), new(step.Row[2].Text())
	}
	return e
}

func (d *database) take(ctx context.Context, step capturetest.Step) (err error) {
	c, which := d.db.Collection(step.Table), bson.M{"_id": strconv.FormatInt(step.ID, 10)}
	switch {
	case step.Op == change.Truncate:
		_, err = c.DeleteMany(ctx, bson.M{})
	case step.Op == change.Delete:
		_, err = c.DeleteOne(ctx, which)
	case step.Op == change.Create:
		_, err = c.InsertOne(ctx, entryOf(step))
	case step.Row[0].Int64() == step.ID:
		_, err = c.UpdateOne(ctx, which, bson.M{"$set": entryOf(step)})
	default:
		if _, err = c.DeleteOne(ctx, which); err == nil {
			_, err = c.InsertOne(ctx, entryOf(step))
		}
	}
	return err
}

var errRollback = errors.New("rolled back")

func (d *database) Transact(commit bool, steps ...capturetest.Step) error {
	err := transact(d.db, func(ctx context.Context) error {
		for _, step := range steps {
			if err := d.take(ctx, step); err != nil {
				return err
			}
		}
		if !commit {
			return errRollback
		}
		return nil
	})
	if errors.Is(err, errRollback) {
		return nil
	}
	return err
}

func (d *database) Rows(name string) (rows []table.Row, _ error) {
	cursor, err := d.db.Collection(name).Find(context.Background(), bson.M{})
	if err != nil {
		return nil, err
	}
	var entries []struct {
		ID     int64
		Amount *int64
		Note   *string
	}
	err = cursor.All(context.Background(), &entries)
	for _, e := range entries {
		row := table.Row{table.Int64(e.ID), table.Null, table.Null}
		if e.Amount != nil {
			row[1], row[2] = table.Int64(*e.Amount), table.String(*e.Note)
		}
		rows = append(rows, row)
	}
	return rows, err
}

func (d *database) PurgeLog() error {
	d.server.overrunOplog()
	return nil
}
