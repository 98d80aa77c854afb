package sink

import (
	"context"
	"errors"
	"fmt"

	"example.com/sluice/internal/feature"
	"example.com/sluice/internal/kafka"
)

// State is how far the store has followed an export's topic.
type State struct {
	// Behind counts the records that the sink has yet to checkpoint.
	Behind int64 `json:"behind"`
	// Filled is set once a full export is wholly in the store, and until the next one begins.
	Filled bool `json:"filled"`
	// Gap names records that expired before they were applied, and the remedy.
	Gap string `json:"gap,omitempty"`
}

// Current reports whether the store has all that the topic holds.
func (s State) Current() bool { return s.Filled && s.Behind == 0 && s.Gap == "" }

// Status reads a sink's state from cfg's Kafka and Store, whether or not the sink is running.
func Status(ctx context.Context, cfg Config) (State, error) {
	extent, err := cfg.Kafka.Extent(ctx, feature.Topic(cfg.Name))
	if errors.Is(err, kafka.ErrNoTopic) {
		return State{}, nil
	}
	if err != nil {
		return State{}, fmt.Errorf("status of sink %s: %w", cfg.Name, err)
	}
	t, partitions, err := locate(ctx, cfg, extent)
	if err != nil {
		return State{}, fmt.Errorf("status of sink %s: %w", cfg.Name, err)
	}
	state := State{Filled: t.Generation != 0}
	for i, p := range partitions {
		state.Behind += extent.End[i] - p.Offset
		state.Filled = state.Filled && p.Swept == t.Generation
		if p.held != nil {
			state.Gap = p.held.Error()
		}
	}
	return state, nil
}
