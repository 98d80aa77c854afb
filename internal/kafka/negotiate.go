package kafka

import (
	"errors"
	"fmt"
	"maps"

	"github.com/twmb/franz-go/pkg/kerr"

	"example.com/sluice/topics"
)

// belowCap makes a size one that nobody else picks.
const belowCap = 1061

// batchSizes are the values of max.message.bytes that Sluice asks for, each if the cluster refuses the one before.
// It knows its own topics by them, so none may change.
var batchSizes = []int64{
	maxBatchBytes, 20<<20 - belowCap, 16<<20 - belowCap, 8<<20 - belowCap, 4<<20 - belowCap, 2<<20 - belowCap, 1<<20 - belowCap,
}

// proposals returns the settings that a new topic may have, the best first. None is less durable than another.
func proposals(t topics.Topic, replicas int16, defaults settings) (all []map[string]string) {
	full := retentionSettings(t)
	full[cleanupPolicy] = "delete"
	full[timestampType] = "CreateTime" // readers go by the time that a writer sent
	full[minInSync] = fmt.Sprint(min(max(defaults.number(minInSync), durableInSync), int64(replicas)))
	full[uncleanElection] = "false"
	if t.Synced {
		full[flushMessages] = "1"
	}
	// A managed cluster may forbid a setting, even at the value that it has anyway.
	least := maps.Clone(full)
	delete(least, flushMessages)
	for _, key := range []string{minInSync, uncleanElection} {
		if has, reported := defaults[key]; !reported || has.value == least[key] {
			delete(least, key)
		}
	}
	for _, size := range batchSizes {
		for _, values := range []map[string]string{full, least} {
			sized := maps.Clone(values)
			sized[maxMessageBytes] = fmt.Sprint(size)
			all = append(all, sized)
		}
	}
	return append(all, full, least)
}

// refused reports whether a cluster might take a topic with other settings.
func refused(err error) bool {
	return errors.Is(err, kerr.PolicyViolation) || errors.Is(err, kerr.InvalidConfig) || errors.Is(err, kerr.InvalidRequest)
}
