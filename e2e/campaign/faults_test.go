package campaign

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"example.com/sluice/internal/testenv"
)

// fault breaks something for about as long as hold, and mends it.
type fault struct {
	kind string
	// Faults with one target wait for each other.
	target  string
	inflict func(ctx context.Context, hold time.Duration) error
}

// faultKinds has the faults of each kind.
type faultKinds map[string][]fault

func (k faultKinds) add(kind, target string, inflict func(context.Context, time.Duration) error) {
	k[kind] = append(k[kind], fault{kind, target, inflict})
}

func (k faultKinds) addPair(kind, target string, harm, mend func()) {
	k.add(kind, target, func(ctx context.Context, hold time.Duration) error {
		harm()
		sleep(ctx, hold)
		mend()
		return nil
	})
}

// faults lists every fault that the system can suffer.
func (r *trial) faults() faultKinds {
	k := faultKinds{}
	for _, p := range r.processes {
		kind, _, _ := strings.Cut(p.name, "-")
		k.addPair("kill "+kind, p.name, p.kill, p.start)
		k.addPair("freeze", p.name, func() { p.signal(syscall.SIGSTOP) }, func() { p.signal(syscall.SIGCONT) })
		for _, server := range slices.Sorted(maps.Keys(p.links)) {
			all, target := p.links[server], p.name+" to "+server
			k.addLinkFaults(target, all)
			if len(all) > 1 {
				node := len(k["cut"]) % len(all)
				k.addLinkFaults(fmt.Sprint(target, "-", node+1), all[node:node+1])
			}
		}
	}
	r.addServerFaults(k)
	k.add("full disk", "the disk", r.fillDisk)
	k.add("erase", "a person", func(ctx context.Context, _ time.Duration) error { return r.visits.erase(ctx) })
	k.add("poison row", "bank.prices", r.poison.sendRow)
	for _, topic := range []string{"clicks", "messages"} {
		k.add("poison "+topic, topic, func(ctx context.Context, _ time.Duration) error { return r.poison.sendRecords(ctx, topic) })
	}
	return k
}

// links are proxies that are broken together.
type links []*testenv.Proxy

func (l links) each(do func(*testenv.Proxy)) {
	for _, link := range l {
		do(link)
	}
}

func (l links) stall() { l.each((*testenv.Proxy).Stall) }
func (l links) cut()   { l.each((*testenv.Proxy).Cut) }

func (l links) slow(delay time.Duration) { l.each(func(p *testenv.Proxy) { p.Slow(delay) }) }

func (k faultKinds) addLinkFaults(target string, l links) {
	k.addPair("stall", target, l.stall, l.cut)
	k.addPair("slow", target, func() { l.slow(300 * time.Millisecond) }, func() { l.slow(0) })
	k.add("cut", target, func(ctx context.Context, hold time.Duration) error {
		for end := time.Now().Add(hold); time.Now().Before(end) && sleep(ctx, 300*time.Millisecond); {
			l.cut() // also the connections that replace the first ones
		}
		return nil
	})
}

// fillDisk keeps the disk full until Sluice has complained of it, and then for as long as hold.
func (r *trial) fillDisk(ctx context.Context, hold time.Duration) error {
	const noSpace = "o space left on device" // in DuckDB's letter case or Go's
	p := r.warehouse()
	ballast, err := os.Create(filepath.Join(p.dataFolder(), "ballast"))
	if err != nil {
		return err
	}
	defer os.Remove(ballast.Name())
	defer ballast.Close()
	before, zeros := p.logged(noSpace), make([]byte, 1<<20)
	fill := func() (err error) {
		for err == nil {
			_, err = ballast.Write(zeros)
		}
		if errors.Is(err, syscall.ENOSPC) && p.logged(noSpace) > before {
			return nil
		}
		return fmt.Errorf("the log of %s does not tell of the full disk: %w", p.name, err)
	}
	err = persist(ctx, fill)
	for end := time.Now().Add(hold); err == nil && time.Now().Before(end) && sleep(ctx, 100*time.Millisecond); {
		err = fill()
	}
	return err
}
