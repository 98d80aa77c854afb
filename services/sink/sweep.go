package sink

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/time/rate"

	"example.com/sluice/internal/store"
)

// sweep deletes what a full export did not mention, once all its rows are in the store. So readers never miss
// an entity that exists. It runs beside the changes that follow, whose stamps are above those of its deletes.
type sweep struct {
	cancel  context.CancelFunc
	done    chan struct{}
	removed int
	err     error
}

// sweepDue reports whether this sink has a sweep to make, and waits at most for other sinks.
func (s *sink) sweepDue() bool {
	generation := s.table.Generation
	return s.leads && s.partitions[0].Swept != generation &&
		!slices.ContainsFunc(s.own, func(p *partition) bool { return p.held != nil || p.Ended != generation })
}

// tendSweep starts a sweep that can begin, or notes that one has ended.
func (s *sink) tendSweep(ctx context.Context) error {
	if s.sweeping != nil {
		select {
		case <-s.sweeping.done:
		default:
			return nil
		}
		ended := s.sweeping
		if s.stopSweeping(); ended.err == nil {
			s.partitions[0].Swept = s.table.Generation
			s.Logger.Info("the store has the whole table", "removed", ended.removed)
		}
		return ended.err
	}
	if !s.sweepDue() {
		return nil
	}
	if ready, err := s.peersEnded(ctx); err != nil || !ready {
		return err
	}
	ctx, cancel := context.WithCancel(s.stop)
	w, t, log := &sweep{cancel: cancel, done: make(chan struct{})}, s.table, s.history
	s.sweeping = w
	go func() {
		defer close(w.done)
		w.err = w.run(ctx, s.Config, t, log)
	}()
	return nil
}

func (s *sink) peersEnded(ctx context.Context) (bool, error) {
	if len(s.own) == len(s.partitions) {
		return true, nil
	}
	saved, err := s.Store.Checkpoints(ctx, s.Name)
	ended := map[int32]bool{}
	for _, c := range saved {
		if c.TopicID == s.topicID && c.Ended == s.table.Generation {
			ended[c.Partition] = true
		}
	}
	for _, p := range s.own {
		ended[p.Partition] = true
	}
	return len(ended) == len(s.partitions), err
}

func (s *sink) stopSweeping() {
	if s.sweeping != nil {
		s.sweeping.cancel()
		<-s.sweeping.done
		s.sweeping = nil
	}
}

func (w *sweep) run(ctx context.Context, cfg Config, t store.Table, log *history) error {
	pace := rate.NewLimiter(rate.Limit(cmp.Or(cfg.FillRate, DefaultFillRate)), fillRows)
	var deletes []store.Write
	flush := func() error {
		if len(deletes) == 0 {
			return nil
		}
		// The history comes first, since after a crash no scan would find these rows again.
		err := log.log(ctx, deletes)
		if err == nil {
			err = cfg.Store.Apply(ctx, t, deletes)
		}
		w.removed, deletes = w.removed+len(deletes), nil
		return err
	}
	seen := 0
	for row, err := range cfg.Store.Keys(ctx, t) {
		if err != nil {
			return err
		}
		if row.Stamp < t.Generation {
			deletes = append(deletes, store.Write{Key: row.Key, Delete: true, Stamp: t.Generation})
		}
		if seen++; seen%fillRows == 0 {
			if err := cmp.Or(flush(), pace.WaitN(ctx, fillRows)); err != nil {
				return err
			}
		}
	}
	return flush()
}
