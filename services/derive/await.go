package derive

import (
	"context"
	"errors"
	"fmt"
)

// Await waits until a scheduler has carried out a request, and calls report whenever the model's
// status changes on the way. It fails as soon as the request cannot get further without help.
// Giving up on the wait does not withdraw the request.
func Await(ctx context.Context, cfg Config, ticket Ticket, report func(ModelStatus)) error {
	b := newBoard(cfg)
	s, err := b.find(ticket.Model)
	if err != nil {
		return err
	}
	var reported ModelStatus
	for revision := int64(0); ; revision = b.catalog.Revision {
		if err := b.refresh(ctx, revision); err != nil {
			return err
		}
		status := b.status(s)
		if status.State != reported.State || status.Detail != reported.Detail || status.Backfilled != reported.Backfilled {
			reported = status
			report(status)
		}
		if over, err := b.verdict(s, ticket.ID); over {
			return err
		}
	}
}

// verdict reports whether the order with the given ID has ended, and how.
func (b *board) verdict(s *standing, id int64) (over bool, err error) {
	p := s.progress
	taken := p.Order >= id && s.orders.Backfill.ID != id || p.Backfill.ID == id && len(p.Backfill.Left) == 0
	switch cause := b.rootCause(s); {
	case taken && p.Phase == live && len(p.Windows.Pending) == 0:
		return true, nil
	case s.orders.Cancelled > id:
		return true, errors.New("the run was cancelled")
	case p.Failure != nil && p.Failure.Order >= id:
		return true, fmt.Errorf("model %s failed: %s", s.name, p.Failure.Error)
	case s.orders.Paused || s.held || s.orders.Backfill.ID == id && s.orders.Backfill.Paused,
		cause != s && (cause.progress.Failure != nil || cause.orders.Paused || cause.held),
		cause.blocked() && b.byName[cause.blocker] == nil:
		return true, b.status(s).asError()
	}
	return false, nil
}
