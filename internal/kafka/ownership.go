package kafka

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/sluice/topics"
)

// recognize returns the ledger's entry for a topic that exists, and first makes one if it should have one.
// A declared topic that is another's has none. The intent is the entry that the caller has just made, if any.
func (c *Cluster) recognize(ctx context.Context, t topics.Topic, found layout, has settings, intent ledgerEntry) (ledgerEntry, error) {
	entry, err := c.lookUp(ctx, t.Name)
	if err != nil || entry.ID == found.textID() {
		return entry, err
	}
	entry = cmp.Or(entry, intent) // the broker that was asked may not have heard of a new ledger
	upgraded := false
	if !entry.Created && has.setBeforeLedger() {
		if upgraded, err = c.predatesLedger(ctx); err != nil {
			return ledgerEntry{}, err
		}
	}
	switch {
	case entry.Created && has.marked(): // it has just been created, or was restored under another id
	case has.marked() && has.setBeforeLedger() && (upgraded || !t.Declared):
		entry = ledgerEntry{Created: true, Retention: presumedRetention(t, has)}
	case t.Declared:
		return ledgerEntry{}, nil
	case has.marked() || upgraded:
		entry = ledgerEntry{}
	default:
		if err := c.checkUnused(ctx, t, has); err != nil {
			// Another instance may have taken the topic, and written to it, since we looked.
			if entry, again := c.lookUp(ctx, t.Name); again == nil && entry.ID == found.textID() {
				return entry, nil
			}
			return ledgerEntry{}, err
		}
		entry = ledgerEntry{}
	}
	entry.Topic, entry.ID = t.Name, found.textID()
	return entry, c.record(ctx, entry)
}

// marked reports whether some Sluice has set the topic up: no one else picks these sizes.
func (s settings) marked() bool {
	return s[maxMessageBytes].own && slices.Contains(batchSizes, s.number(maxMessageBytes))
}

// nearestMark returns the largest of Sluice's sizes that a topic's own setting shows the cluster to allow, or else the first.
func (s settings) nearestMark() int64 {
	for _, size := range batchSizes {
		if s[maxMessageBytes].own && size <= s.number(maxMessageBytes) {
			return size
		}
	}
	return maxBatchBytes
}

// setBeforeLedger reports whether the topic has the settings that releases with no ledger gave each, whatever their values.
func (s settings) setBeforeLedger() bool {
	return s[retentionMillis].own && s[cleanupPolicy].own && s[maxMessageBytes].own && !s[timestampType].own
}

// predatesLedger reports whether a release with no ledger has run under this prefix. If none has, a topic with its
// settings is that of another installation.
func (c *Cluster) predatesLedger(ctx context.Context) (bool, error) {
	topics, err := c.reservedTopics(ctx)
	if err != nil {
		return false, err
	}
	for _, topic := range topics {
		has, err := c.describe(ctx, topic)
		if err != nil {
			return false, err
		}
		if has.marked() && has.setBeforeLedger() {
			return true, nil
		}
	}
	return false, nil
}

// presumedRetention guesses what a release with no ledger last set. Any value but the project's is taken for an
// operator's, except for that release's default where the project asks for longer, which loses nothing.
func presumedRetention(t topics.Topic, has settings) int64 {
	const formerDefault = 7 * 24 * time.Hour
	if has.number(retentionMillis) == formerDefault.Milliseconds() && (t.Retention == 0 || t.Retention > formerDefault) {
		return formerDefault.Milliseconds()
	}
	return millisOf(t)
}

// checkUnused lets an operator create Sluice's topics by hand: such a topic has no records, and would keep ours.
func (c *Cluster) checkUnused(ctx context.Context, t topics.Topic, has settings) error {
	written, err := c.Written(ctx, t.Name)
	if err != nil {
		return err
	}
	if slices.Max(written) > 0 {
		return fmt.Errorf("it holds records, and Sluice did not create it; set a topic_prefix in sluice.yaml, or, "+
			"if it is Sluice's own and was restored, run `%s`", c.alterCommand(t.Name, []string{fmt.Sprint(maxMessageBytes, "=", has.nearestMark())}))
	}
	if mends := has.losses(t.Retention == 0); len(mends) > 0 {
		return fmt.Errorf("it would drop records that are needed, and Sluice did not create it; set a topic_prefix in sluice.yaml, or, "+
			"if it was made for Sluice, run `%s`", c.alterCommand(t.Name, mends))
	}
	return nil
}

// losses returns the settings, as KEY=VALUE, that a topic lacks to keep all its records, for ever or until they are old.
func (s settings) losses(forEver bool) (mends []string) {
	if s.compacts() {
		mends = append(mends, cleanupPolicy+"=delete")
	}
	for _, key := range []string{retentionMillis, retentionBytes} {
		if forEver && s.number(key) > 0 {
			mends = append(mends, fmt.Sprint(key, "=", unlimited))
		}
	}
	return mends
}
