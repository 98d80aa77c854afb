package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"example.com/sluice/internal/control"
	"example.com/sluice/topics"
)

// Audit says how safely the cluster keeps an installation's topics.
type Audit struct {
	// Replicas is how many each topic should have, given the brokers that are up.
	Replicas int
	Flaws    []Flaw
}

// Flaw is how one topic could lose records that it has acknowledged, and what an operator does about it.
type Flaw struct {
	Topic          string // with the prefix
	Detail, Remedy string
}

// DurabilityCheck names an audit among the doctor's checks.
const DurabilityCheck = "durability"

// Results has a failure for each flaw, or else one result that says how the records are kept.
func (a Audit) Results() (results []control.Result) {
	for _, flaw := range a.Flaws {
		results = append(results, control.Checked(DurabilityCheck, "topic "+flaw.Topic+": "+flaw.Detail, flaw.Remedy))
	}
	if len(results) > 0 {
		return results
	}
	detail := fmt.Sprintf("every topic has at least %d replicas", a.Replicas)
	if a.Replicas == 1 {
		detail = "one broker answers, so its disk may hold the only copy of each record"
	}
	return []control.Result{control.Checked(DurabilityCheck, detail, "")}
}

// Audit checks the topics that the installation is known to use, and those given. It changes nothing,
// and passes over a topic that does not exist yet.
func (c *Cluster) Audit(ctx context.Context, given ...topics.Topic) (Audit, error) {
	brokers, err := c.brokers(ctx)
	if err != nil {
		return Audit{}, err
	}
	inUse, err := c.topicsInUse(ctx, given)
	if err != nil {
		return Audit{}, err
	}
	audit := Audit{Replicas: min(len(brokers), durableReplicas)}
	for _, name := range slices.Sorted(maps.Keys(inUse)) {
		found, err := c.layout(ctx, name)
		// CheckAccess reports a topic that is needed and denied. One that the project has dropped may have lost its ACLs.
		if errors.Is(err, ErrNoTopic) || errors.Is(err, kerr.TopicAuthorizationFailed) {
			continue
		}
		var has settings
		if err == nil {
			has, err = c.describe(ctx, name)
		}
		if err != nil {
			return Audit{}, fmt.Errorf("describe topic %s: %w", c.Name(name), err)
		}
		if flaw := c.flawOf(inUse[name], found.fewestReplicas(), audit.Replicas, has); flaw.Detail != "" {
			audit.Flaws = append(audit.Flaws, flaw)
		}
	}
	return audit, nil
}

func (c *Cluster) topicsInUse(ctx context.Context, given []topics.Topic) (map[string]topics.Topic, error) {
	names, err := c.reservedTopics(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.consult(ctx, func(l *ledgerState) { names = slices.AppendSeq(names, maps.Keys(l.topics)) }); err != nil {
		return nil, err
	}
	inUse := map[string]topics.Topic{}
	for _, name := range names {
		// One that the project has dropped may have been declared, and is held to no more than such a topic.
		inUse[name] = topics.Topic{Name: name, Declared: !reserved(name)}
	}
	for _, t := range given {
		inUse[t.Name] = t
	}
	return inUse, nil
}

func (c *Cluster) flawOf(t topics.Topic, replicas, wanted int, has settings) Flaw {
	var details, remedies, mends []string
	if replicas < wanted {
		details = append(details, fmt.Sprintf("a partition has %d of %d replicas", replicas, wanted))
		remedies = append(remedies, fmt.Sprintf("give each partition %d replicas with kafka-reassign-partitions.sh", wanted))
	}
	replicas = max(replicas, wanted)
	if inSync := int64(min(replicas, durableInSync)); has[minInSync].value != "" && has.number(minInSync) < inSync {
		details = append(details, "a record is acknowledged when one broker has it")
		mends = append(mends, fmt.Sprint(minInSync, "=", inSync))
	}
	if replicas > 1 && has[uncleanElection].value == "true" {
		details = append(details, "a replica that lacks records can become the leader")
		mends = append(mends, uncleanElection+"=false")
	}
	if !t.Declared && has[timestampType].value == "LogAppendTime" {
		details = append(details, "the brokers replace the records' times")
		mends = append(mends, timestampType+"=CreateTime")
	}
	if losses := has.losses(keptForEver(t.Name)); !t.Declared && len(losses) > 0 {
		details = append(details, "it drops records that are needed")
		mends = append(mends, losses...)
	}
	if len(mends) > 0 {
		remedies = append(remedies, c.alterCommand(t.Name, mends))
	}
	return Flaw{Topic: c.Name(t.Name), Detail: strings.Join(details, "; "), Remedy: strings.Join(remedies, ", and then run ")}
}
