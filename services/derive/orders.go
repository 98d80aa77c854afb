package derive

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/sluice/internal/orders"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// modelOrders is what people have asked of a model. An ID is the number of the order that set it.
type modelOrders struct {
	Format   int           `json:"format"`
	Paused   bool          `json:"paused,omitempty"`
	Run      runOrder      `json:"run,omitzero"`
	Backfill backfillOrder `json:"backfill,omitzero"`
	// Cancelled is the ID of the latest cancellation, which stops a step that began before it.
	Cancelled int64 `json:"cancelled,omitempty"`
}

type runOrder struct {
	ID          int64 `json:"id"`
	Full        bool  `json:"full,omitempty"`
	OnlyChanges bool  `json:"only_changes,omitempty"`
}

type backfillOrder struct {
	ID     int64     `json:"id"`
	From   time.Time `json:"from"`
	To     time.Time `json:"to"`
	Paused bool      `json:"paused,omitempty"`
}

// latest is the ID of the latest order for work.
func (o modelOrders) latest() int64 { return max(o.Run.ID, o.Backfill.ID) }

func ordersOf(model table.Name) orders.Box[modelOrders] {
	return orders.Box[modelOrders]{Writer: "orders:" + model.String(), Format: format}
}

// Request asks for one run of a model, for a rebuild, or for a backfill.
type Request struct {
	Model table.Name
	Full  bool
	// OnlyChanges spares the newest window from running again, unless a change reaches it.
	OnlyChanges bool
	// From and To, if set, select the windows whose periods overlap the time between them.
	// A window's period runs from the previous tick to its end.
	From, To time.Time
}

// Ticket identifies a submitted request.
type Ticket struct {
	Model table.Name
	ID    int64
}

// Submit stores a request. Asking again for an unfinished backfill resumes it.
func Submit(ctx context.Context, cfg Config, r Request) (Ticket, error) {
	ticket := Ticket{Model: r.Model}
	backfill := !r.From.IsZero() || !r.To.IsZero()
	err := amendOrders(ctx, cfg, r.Model, func(s *standing, id int64) error {
		o := &s.orders
		switch {
		case o.Paused:
			return fmt.Errorf("%[1]s is paused; run `sluice resume %[1]s` first", s.name)
		case !backfill:
			o.Run = runOrder{ID: id, Full: r.Full || s.runOrdered() && o.Run.Full, OnlyChanges: r.OnlyChanges && (!s.runOrdered() || o.Run.OnlyChanges)}
		case r.Full:
			return errors.New("a full run covers every window; leave out --full, or --from and --to")
		case !s.keepsWindows():
			return fmt.Errorf("%s keeps no past windows to backfill; leave out --from and --to", s.name)
		case r.From.IsZero() || !r.From.Before(r.To):
			return errors.New("a backfill needs --from and a later --to")
		case !s.backfilling():
			o.Backfill = backfillOrder{ID: id, From: r.From, To: r.To}
		case o.Backfill.From.Equal(r.From) && o.Backfill.To.Equal(r.To):
			o.Backfill.Paused, id = false, o.Backfill.ID
		default:
			return fmt.Errorf("%[1]s has an unfinished backfill from %[2]s to %[3]s; wait for it, or run `sluice cancel %[1]s`",
				s.name, o.Backfill.From.Format(time.RFC3339), o.Backfill.To.Format(time.RFC3339))
		}
		ticket.ID = id
		return nil
	})
	return ticket, err
}

// Pause keeps a model, or only its backfill, from starting further runs.
func Pause(ctx context.Context, cfg Config, model table.Name, onlyBackfill bool) error {
	return amendOrders(ctx, cfg, model, func(s *standing, _ int64) error {
		switch {
		case !onlyBackfill:
			s.orders.Paused = true
		case s.backfilling():
			s.orders.Backfill.Paused = true
		default:
			return fmt.Errorf("%s has no backfill to pause", model)
		}
		return nil
	})
}

// IsPaused reports whether a model has been ordered to stop. An order that cannot be read is the scheduler's to report.
func IsPaused(catalog *warehouse.Catalog, model table.Name) bool {
	given, _, _ := ordersOf(model).Latest(catalog)
	return given.Paused
}

// Resume undoes Pause, for the model and its backfill.
func Resume(ctx context.Context, cfg Config, model table.Name) error {
	return amendOrders(ctx, cfg, model, func(s *standing, _ int64) error {
		s.orders.Paused, s.orders.Backfill.Paused = false, false
		return nil
	})
}

// Cancel ends a model's backfill, keeping the windows that it has run, and reports true. If there is
// none, it stops the run under way and pauses the model, which would otherwise start the same run again.
func Cancel(ctx context.Context, cfg Config, model table.Name) (backfill bool, err error) {
	err = amendOrders(ctx, cfg, model, func(s *standing, id int64) error {
		s.orders.Cancelled = id
		if backfill = s.backfilling(); backfill {
			s.orders.Backfill = backfillOrder{}
		} else {
			s.orders.Run, s.orders.Paused = runOrder{}, true
		}
		return nil
	})
	return backfill, err
}

// amendOrders stores the orders that amend leaves in the model's standing.
func amendOrders(ctx context.Context, cfg Config, model table.Name, amend func(s *standing, id int64) error) error {
	b := newBoard(cfg)
	s, err := b.find(model)
	if err != nil {
		return err
	}
	_, err = ordersOf(model).Give(ctx, cfg.Warehouse, func(latest modelOrders, id int64) (modelOrders, error) {
		if err := b.refresh(ctx, 0); err != nil {
			return latest, err
		}
		amended := *s
		amended.orders = latest
		amended.orders.Format = format
		err := amend(&amended, id)
		return amended.orders, err
	})
	return err
}
