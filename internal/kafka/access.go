package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/sluice/internal/control"
	"example.com/sluice/topics"
)

// AccessCheck names the result of CheckAccess among the doctor's checks.
const AccessCheck = "access"

// Use is a topic that an installation uses or will create, and what it does with it.
type Use struct {
	topics.Topic
	Operations []topics.Operation
	// Foreign says that the name is whole, and takes no prefix.
	Foreign bool
	// Family, if set, begins the names of the topics that this one stands for.
	Family string
	// Group, if set, begins the names of the groups that share it out.
	Group string
}

// UseOf returns the use that all roles together make of a spec's topic.
func UseOf(spec topics.Spec, t topics.Topic) Use {
	return Use{Topic: t, Operations: spec.Operations(), Group: spec.Group}
}

var aclOperations = map[topics.Operation]kmsg.ACLOperation{
	topics.Create: kmsg.ACLOperationCreate, topics.Read: kmsg.ACLOperationRead,
	topics.Write: kmsg.ACLOperationWrite, topics.Delete: kmsg.ACLOperationDelete,
	topics.DescribeConfigs: kmsg.ACLOperationDescribeConfigs, topics.AlterConfigs: kmsg.ACLOperationAlterConfigs,
}

// CheckAccess finds out whether the brokers let this login make some uses, and would create the topics that are missing.
// It changes nothing. It returns a result for each fault, or else one that passes.
func (c *Cluster) CheckAccess(ctx context.Context, uses []Use) (results []control.Result, err error) {
	var groups []string
	for _, use := range uses {
		view := c
		if use.Foreign {
			view = c.Unprefixed()
		}
		found, err := view.checkTopic(ctx, use)
		if err != nil {
			return nil, fmt.Errorf("check topic %s: %w", view.Name(use.Name), err)
		}
		results = append(results, found...)
		if use.Group != "" && !slices.Contains(groups, use.Group) {
			groups = append(groups, use.Group)
		}
	}
	for _, group := range groups {
		found, err := c.checkGroups(ctx, c.Name(group))
		if err != nil {
			return nil, fmt.Errorf("check groups %s*: %w", c.Name(group), err)
		}
		results = append(results, found...)
	}
	if len(results) == 0 {
		results = append(results, control.Checked(AccessCheck, "the login may use each topic and group, and create the missing topics", ""))
	}
	return results, nil
}

func (c *Cluster) checkTopic(ctx context.Context, use Use) ([]control.Result, error) {
	name := c.Name(use.Name)
	response, err := c.metadata(ctx, c.client, true, name)
	if err != nil {
		return nil, err
	}
	if len(response.Topics) != 1 {
		return nil, errors.New("the broker's answer leaves it out")
	}
	found := response.Topics[0]
	if found.ErrorCode == kerr.TopicAuthorizationFailed.Code {
		return c.deniedTopic(use, use.Operations), nil
	}
	exists := found.ErrorCode != kerr.UnknownTopicOrPartition.Code
	if found.AuthorizedOperations < 0 && exists {
		detail := "topic " + name + ": the brokers do not say what the login may do"
		return []control.Result{{Level: control.Warning, Check: AccessCheck, Detail: detail}}, nil
	}
	lacks := slices.DeleteFunc(c.needs(ctx, use, exists), func(o topics.Operation) bool {
		return found.AuthorizedOperations < 0 || found.AuthorizedOperations&(1<<aclOperations[o]) != 0
	})
	if !exists && !use.Foreign {
		err = retry(ctx, func() error { return c.createDurably(ctx, use.Topic, true) })
	}
	switch {
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		lacks = append(lacks, topics.Create)
	case refused(err):
		return append(c.deniedTopic(use, lacks), control.Checked(AccessCheck, "topic "+name+" cannot be created: "+err.Error(),
			"have the cluster's policy allow it, or create it by hand as docs/kafka.md lists it")), nil
	case err != nil && !errors.Is(err, kerr.TopicAlreadyExists):
		return nil, err
	}
	return c.deniedTopic(use, lacks), nil
}

// needs leaves out Create, which the cluster as a whole can also grant, and what is not done to another's topic.
func (c *Cluster) needs(ctx context.Context, use Use, exists bool) []topics.Operation {
	unneeded := []topics.Operation{topics.Create}
	if exists && !use.Foreign {
		// A ledger that cannot be read has a result of its own.
		if entry, err := c.lookUp(ctx, use.Name); err == nil && !entry.Created {
			unneeded = append(unneeded, topics.AlterConfigs)
			if use.Declared {
				unneeded = append(unneeded, topics.Write)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(use.Operations), func(o topics.Operation) bool { return slices.Contains(unneeded, o) })
}

// checkGroups sends a heartbeat of no member, which a broker authorizes before it refuses it.
func (c *Cluster) checkGroups(ctx context.Context, prefix string) ([]control.Result, error) {
	brokers, err := c.brokers(ctx)
	if err != nil {
		return nil, err
	}
	request := kmsg.NewPtrHeartbeatRequest()
	request.Group = prefix + "doctor"
	request.MemberID = "doctor"
	for _, broker := range brokers {
		var response *kmsg.HeartbeatResponse
		if response, err = request.RequestWith(ctx, c.client.Broker(int(broker.NodeID))); err != nil {
			continue
		}
		if response.ErrorCode != kerr.GroupAuthorizationFailed.Code {
			return nil, nil
		}
		return c.denied("group", prefix, true, []topics.Operation{topics.Read}), nil
	}
	return nil, err
}

func (c *Cluster) deniedTopic(use Use, lacks []topics.Operation) []control.Result {
	if use.Family != "" {
		return c.denied("topic", c.Name(use.Family), true, lacks)
	}
	return c.denied("topic", c.Name(use.Name), false, lacks)
}

func (c *Cluster) denied(kind, name string, prefixed bool, lacks []topics.Operation) []control.Result {
	if len(lacks) == 0 {
		return nil
	}
	principal := "NAME"
	if c.config.SASL != nil && c.config.SASL.User != "" {
		principal = c.config.SASL.User
	}
	remedy := fmt.Sprintf("kafka-acls.sh --bootstrap-server %s --add --allow-principal User:%s --%s %s", c.config.Brokers[0], principal, kind, name)
	if prefixed {
		remedy += " --resource-pattern-type prefixed"
		name += "*"
	}
	var names []string
	for _, operation := range slices.Sorted(slices.Values(lacks)) {
		remedy += " --operation " + string(operation)
		names = append(names, string(operation))
	}
	detail := fmt.Sprintf("%s %s: the login lacks %s", kind, name, strings.Join(names, ", "))
	return []control.Result{control.Checked(AccessCheck, detail, remedy)}
}
