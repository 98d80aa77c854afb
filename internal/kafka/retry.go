package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Unavailable reports an error that passes by itself, such as that of a lost connection or of a partition with no leader.
func Unavailable(err error) bool { return kerr.IsRetriable(err) || kgo.IsRetryableBrokerErr(err) }

// retry repeats try while Kafka answers with an error that passes, such as a change of leader.
func retry(ctx context.Context, try func() error) error {
	deadline := time.Now().Add(patience)
	for failures := 0; ; failures++ {
		err := try()
		if !kerr.IsRetriable(err) || time.Now().After(deadline) {
			return err
		}
		select {
		case <-time.After(pause(failures)):
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		}
	}
}
