package chathistory

import (
	"fmt"
	"time"

	"github.com/anishathalye/porcupine"
)

const checkTimeout = 3 * time.Minute

// Check fails unless a channel's calls are linearizable. No write may be under way.
func (h *History) Check(channel int64) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	ids, firstSeen := map[int64]int64{}, map[string]int64{}
	for _, op := range h.calls {
		for _, m := range op.Input.(*call).page {
			if other, seen := ids[m.Author]; seen && other != m.ID {
				return fmt.Errorf("one create made the messages %d and %d", other, m.ID)
			}
			if at, seen := firstSeen[m.Content]; !seen || op.Return < at {
				ids[m.Author], firstSeen[m.Content] = m.ID, op.Return
			}
		}
	}
	var operations []porcupine.Operation
	for _, op := range h.calls {
		c := op.Input.(*call)
		if c.channel != channel {
			continue
		}
		if c.kind == create && c.ID == 0 { // it had been deleted by the time of the repeat
			c.ID = ids[c.Author]
		}
		if c.unanswered {
			// It happened before someone saw it. If no one did, it may as well not have.
			if op.Return, c.found = firstSeen[c.Content]; !c.found {
				continue
			}
		}
		operations = append(operations, op)
	}
	switch porcupine.CheckOperationsTimeout(channelModel, operations, checkTimeout) {
	case porcupine.Ok:
		return nil
	case porcupine.Illegal:
		return fmt.Errorf("the %d calls to channel %d are not linearizable", len(operations), channel)
	default:
		return fmt.Errorf("the %d calls to channel %d could not be checked in %v", len(operations), channel, checkTimeout)
	}
}
