package campaign

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// guarantee is one of those in docs/architecture.md, numbered in their order there.
type guarantee int

const (
	exactlyOnce guarantee = iota + 1
	wholeTransactions
	modelEqualsQuery
	windowsAreComplete
	featuresGoForward
	messagesAreCurrent
	nothingInSilence
	erasedStaysErased
)

func (g guarantee) String() string {
	return fmt.Sprintf("guarantee %d (%s)", int(g), [...]string{
		"exactly once", "whole transactions", "a model equals its query", "windows are complete",
		"features never go back", "reads see earlier writes", "nothing is lost in silence", "the erased stay erased",
	}[g-1])
}

type breach struct {
	guarantee
	evidence string
}

func (b breach) Error() string { return fmt.Sprintf("%v is broken: %s", b.guarantee, b.evidence) }

// verdicts collects the outcomes of comparisons. It is safe for concurrent use.
type verdicts struct {
	mu       sync.Mutex
	compared [erasedStaysErased + 1]int
	breaches []breach
}

// expect notes a breach unless holds, which it returns.
func (v *verdicts) expect(g guarantee, holds bool, format string, args ...any) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.compared[g]++; !holds {
		v.breaches = append(v.breaches, breach{g, fmt.Sprintf(format, args...)})
	}
	return holds
}

// err gives the first few breaches.
func (v *verdicts) err() (err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, b := range v.breaches[:min(len(v.breaches), 10)] {
		err = errors.Join(err, b)
	}
	return err
}

// look reads a part of the system and compares it with the record of the traffic. It returns when the newest write that it
// saw was sent. It allows for any lag, unless final says that the traffic has ended. An error is no breach: the part is down.
type look func(ctx context.Context, v *verdicts, final bool) (time.Time, error)

// probe repeats a look.
type probe struct {
	name     string
	interval time.Duration
	look     look

	// looking keeps looks apart, so that each sees a later state than the one before.
	looking sync.Mutex
	mu      sync.Mutex
	reached time.Time
	failure error
}

func (p *probe) once(ctx context.Context, v *verdicts, final bool) error {
	p.looking.Lock()
	defer p.looking.Unlock()
	reached, err := p.look(ctx, v, final)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failure = err; err != nil {
		return fmt.Errorf("read %s: %w", p.name, err)
	}
	p.reached = reached
	return nil
}

// checker watches all the guarantees.
type checker struct {
	verdicts
	probes []*probe
}

// watch returns once ctx has ended.
func (c *checker) watch(ctx context.Context) {
	var group sync.WaitGroup
	for _, p := range c.probes {
		group.Go(func() {
			for sleep(ctx, p.interval) {
				_ = p.once(ctx, &c.verdicts, false) // flowing reports a failure that lasts
			}
		})
	}
	group.Wait()
}

// flowing fails until every probe has seen a write that was sent after a time.
func (c *checker) flowing(since time.Time) (err error) {
	for _, p := range c.probes {
		p.mu.Lock()
		if p.reached.Before(since) {
			err = errors.Join(err, fmt.Errorf("%s: nothing sent after %s has arrived", p.name, p.reached.Format(time.TimeOnly)), p.failure)
		}
		p.mu.Unlock()
	}
	return err
}

// audit compares the whole system with the whole record, once the traffic has ended.
func (c *checker) audit(ctx context.Context) (*verdicts, error) {
	v := new(verdicts)
	for _, p := range c.probes {
		if err := p.once(ctx, v, true); err != nil {
			return nil, err
		}
	}
	return v, nil
}
