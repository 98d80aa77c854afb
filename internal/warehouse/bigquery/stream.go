package bigquery

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"sync"

	storage "cloud.google.com/go/bigquery/storage/apiv1"
	"cloud.google.com/go/bigquery/storage/apiv1/storagepb"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse/bigquery/script"
)

// logs appends rows through the Storage Write API. BigQuery limits how often streams are
// created and wants connections to last, so both are kept and used again.
type logs struct {
	client   *storage.BigQueryWriteClient
	creating *rate.Limiter
	mu       sync.Mutex
	idle     map[script.Path][]*stream
}

func newLogs(client *storage.BigQueryWriteClient) *logs {
	return &logs{client: client, creating: newStreamPace(), idle: map[script.Path][]*stream{}}
}

// append returns once BigQuery has all the rows, in no particular order. After an error it may have some.
func (l *logs) append(ctx context.Context, log script.Path, schema table.Schema, rows [][]byte) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(streamsPerAppend)
	for len(rows) > 0 && ctx.Err() == nil {
		n, size := 1, len(rows[0])
		for ; n < len(rows) && size+len(rows[n]) <= maxAppendBytes; n++ {
			size += len(rows[n])
		}
		request := rows[:n]
		rows = rows[n:]
		group.Go(func() error {
			s := l.take(log, schema)
			if err := s.send(ctx, request); err != nil {
				return err // and the stream, whose end is now unknown, is not used again
			}
			l.mu.Lock()
			defer l.mu.Unlock()
			l.idle[log] = append(l.idle[log], s)
			return nil
		})
	}
	if err := group.Wait(); err != nil || len(rows) == 0 {
		return err
	}
	return ctx.Err()
}

func (l *logs) take(log script.Path, schema table.Schema) *stream {
	l.mu.Lock()
	defer l.mu.Unlock()
	idle := l.idle[log]
	if len(idle) == 0 {
		return &stream{logs: l, log: log, schema: schema}
	}
	l.idle[log] = idle[:len(idle)-1]
	return idle[len(idle)-1]
}

// stream sends one request at a time to a committed stream, whose rows can be read once they are acknowledged.
type stream struct {
	logs   *logs
	log    script.Path
	schema table.Schema
	// name is empty until the stream has been created, and end is the offset of its next row.
	name string
	end  int64
	// connection is nil while there is none.
	connection storagepb.BigQueryWrite_AppendRowsClient
	disconnect context.CancelFunc
}

// send repeats a request at the same offset, which BigQuery takes only once, until it is known to be in.
//
// If the stream has expired or is not where it should be, another takes its place. Should that ever lose
// or double a row, a commit notices, since it counts its stages; and the metadata log shows each entry once.
func (s *stream) send(ctx context.Context, rows [][]byte) error {
	unsure := false // whether an earlier request may have got through
	return do(ctx, func(ctx context.Context) error {
		if s.name == "" {
			if err := s.create(ctx); err != nil {
				return err
			}
		}
		err := s.request(ctx, rows)
		code := status.Code(err)
		if err == nil || code == codes.AlreadyExists && unsure {
			s.end += int64(len(rows))
			return nil
		}
		if s.connection != nil {
			s.disconnect()
			s.connection = nil
		}
		if passing(err) {
			unsure = true
		} else if s.end > 0 || code == codes.AlreadyExists || code == codes.OutOfRange || code == codes.NotFound {
			s.name, s.end, unsure = "", 0, false
			return errors.Join(errAgain, err)
		}
		return err
	})
}

func (s *stream) create(ctx context.Context) error {
	if err := admit(ctx, s.logs.creating); err != nil {
		return err
	}
	created, err := s.logs.client.CreateWriteStream(ctx, &storagepb.CreateWriteStreamRequest{
		Parent: resource(s.log), WriteStream: &storagepb.WriteStream{Type: storagepb.WriteStream_COMMITTED},
	})
	if status.Code(err) == codes.NotFound { // the Write API learns of a new table a little late
		return errors.Join(errAgain, err)
	}
	s.name = created.GetName()
	return err
}

func (s *stream) request(ctx context.Context, rows [][]byte) error {
	data := &storagepb.AppendRowsRequest_ProtoData{Rows: &storagepb.ProtoRows{SerializedRows: rows}}
	if s.connection == nil {
		if err := s.connect(ctx); err != nil {
			return err
		}
		data.WriterSchema = &storagepb.ProtoSchema{ProtoDescriptor: descriptor(s.schema)}
	}
	defer context.AfterFunc(ctx, s.disconnect)()

	err := s.connection.Send(&storagepb.AppendRowsRequest{
		WriteStream: s.name, Offset: wrapperspb.Int64(s.end), Rows: &storagepb.AppendRowsRequest_ProtoRows{ProtoRows: data},
	})
	if err != nil && !errors.Is(err, io.EOF) { // after which Recv gives the cause
		return err
	}
	reply, err := s.connection.Recv()
	if err != nil {
		return err
	}
	if refused := reply.GetRowErrors(); len(refused) > 0 {
		return fmt.Errorf("BigQuery refused a row: %s", refused[0].GetMessage())
	}
	return status.ErrorProto(reply.GetError())
}

// connect opens a connection that outlasts the call. Closing the client ends it.
func (s *stream) connect(ctx context.Context) error {
	lasting, disconnect := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, disconnect)()
	// The header routes the connection to the stream's region.
	connection, err := s.logs.client.AppendRows(metadata.AppendToOutgoingContext(lasting, "x-goog-request-params", "write_stream="+url.QueryEscape(s.name)))
	if err != nil {
		disconnect()
		return err
	}
	s.connection, s.disconnect = connection, disconnect
	return nil
}
