package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"example.com/sluice/services/capture"
)

// branch reads chunks on a connection of its own.
type branch struct {
	source *source
	conn   *pgx.Conn
}

func (s *source) Branch(ctx context.Context) (capture.Branch, error) {
	conn, err := s.connect(ctx)
	return branch{s, conn}, err
}

func (b branch) ReadChunk(ctx context.Context, request capture.ChunkRequest) (capture.Chunk, error) {
	s := b.source
	r := s.described.byName[request.Table.Name]
	s.mu.Lock()
	err := s.awaitPending(ctx, r)
	s.mu.Unlock()
	if err != nil {
		return capture.Chunk{}, err
	}
	return s.readChunk(ctx, b.conn, r, request)
}

func (b branch) Close() { hangUp(b.conn.PgConn()) }
