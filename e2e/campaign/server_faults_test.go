package campaign

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"connectrpc.com/connect"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/client/messages"
	pb "example.com/sluice/client/sluicev1"
	"example.com/sluice/topics"
)

// partitionTime lets the other side notice, and choose new leaders.
const partitionTime = 12 * time.Second

// addServerFaults gives all Kafka's faults one target, since no replica may lose its log while it alone is in sync.
func (r *trial) addServerFaults(k faultKinds) {
	for _, name := range slices.Sorted(maps.Keys(r.servers)) {
		all := r.servers[name]
		for i, node := range all {
			crash := func(ctx context.Context, whileDown func() error) error {
				return all.whileReady(ctx, func() error { return node.restart(whileDown) })
			}
			k.add("restart "+name, name, func(ctx context.Context, hold time.Duration) error {
				return crash(ctx, func() error {
					sleep(ctx, hold)
					return nil
				})
			})
			if name == "kafka" {
				k.add("truncate a replica", name, func(ctx context.Context, hold time.Duration) error {
					return crash(ctx, func() error { return truncateLogs(node, r.prefix+"*", hold.Milliseconds()) })
				})
			}
			for _, p := range r.processes {
				if len(all) > 1 && p.links[name] != nil {
					k.add("partition "+name, name, func(ctx context.Context, hold time.Duration) error {
						return r.partition(ctx, name, i, p, func() error {
							sleep(ctx, partitionTime+hold)
							return nil
						})
					})
				}
			}
		}
	}
	if !r.embedded {
		k.add("partition a shard", "kafka", r.partitionShard)
		k.add("lose a log's end", "kafka", r.loseLogEnd)
	}
}

// loseLogEnd crashes all brokers, and takes records that were acknowledged from every replica of an export's topic.
func (r *trial) loseLogEnd(ctx context.Context, hold time.Duration) error {
	brokers, topic := r.servers["kafka"], r.prefix+topics.Features.Name("positions")
	for _, broker := range brokers {
		if err := persist(ctx, func() error {
			_, err := lastSegments(broker, topic)
			return err
		}); err != nil {
			return err
		}
	}
	truncate := func() (err error) {
		for _, broker := range brokers {
			err = errors.Join(err, truncateLogs(broker, topic, hold.Milliseconds()))
		}
		return err
	}
	return brokers.whileReady(ctx, func() error { return brokers.restart(truncate) })
}

// whileReady waits for the whole cluster before and after some harm, since a busy machine can put a replica out of sync.
func (c cluster) whileReady(ctx context.Context, harm func() error) error {
	if err := persist(ctx, c.ready); err != nil {
		return err
	}
	return errors.Join(harm(), persist(ctx, c.ready))
}

// partition cuts off a node and one process from the cluster's other nodes, and the other processes from that node.
func (r *trial) partition(ctx context.Context, server string, node int, beside *process, meanwhile func() error) error {
	broken := links(slices.Clone(r.servers[server][node].peerLinks))
	for _, p := range r.processes {
		for i, link := range p.links[server] {
			if (p == beside) != (i == node) {
				broken = append(broken, link)
			}
		}
	}
	stop := background(r.t, func(ctx context.Context) {
		for ; ctx.Err() == nil; sleep(ctx, 100*time.Millisecond) {
			broken.stall() // again and again, since the end of another fault mends a link
		}
	})
	err := meanwhile()
	stop()
	broken.cut()
	return errors.Join(err, persist(ctx, r.servers[server].ready))
}

// partitionShard cuts off a shard's owner together with the broker that leads its partition, until the other side
// has taken over the shard.
func (r *trial) partitionShard(ctx context.Context, hold time.Duration) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(r.brokers...))
	if err != nil {
		return err
	}
	defer client.Close()
	topic := r.prefix + topics.MessageLog.Name()
	instances, owner, leader := r.running("messages"), 0, 0
	if err := persist(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, callPatience/2)
		defer cancel()
		reply, err := r.anyInstance().GetShards(ctx, connect.NewRequest(&pb.GetShardsRequest{}))
		if err != nil {
			return err
		}
		found, err := kadm.NewClient(client).Metadata(ctx, topic)
		owners := reply.Msg.GetOwners()
		shard := messages.Partition(r.chat[0].id, len(owners))
		owner = slices.IndexFunc(instances, func(p *process) bool { return p.url == owners[shard] })
		leader = int(found.Topics[topic].Partitions[int32(shard)].Leader)
		if owner < 0 || leader < 1 {
			err = errors.Join(err, errors.New("the shard lacks an owner or a leader"))
		}
		return err
	}); err != nil {
		return err
	}
	return r.partition(ctx, "kafka", leader-1, instances[owner], func() error {
		cutOff := time.Now().Add(time.Second)
		defer sleep(ctx, 3*time.Second+hold)
		return persist(ctx, func() error {
			if r.chat[0].lastWritten().Before(cutOff) {
				return errors.New("the other side has not taken over the shard")
			}
			return nil
		})
	})
}
