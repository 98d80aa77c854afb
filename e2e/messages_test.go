package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"connectrpc.com/connect"

	"example.com/sluice/client/messages"
	pb "example.com/sluice/client/sluicev1"
	"example.com/sluice/e2e/internal/chathistory"
	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

// instance is one process of the message service, with connections of its own to break.
type instance struct {
	*sluicetest.Process
	project      *sluicetest.Project
	url          string
	client       pb.MessageServiceClient
	kafka, store *testenv.Proxy
}

func (i *instance) start() { i.Process = i.project.Up("--only", "messages") }

type chatCluster struct {
	*testing.T
	instances []*instance
	history   *chathistory.History
}

// newChatCluster also returns the project that has the warehouse.
func newChatCluster(t *testing.T) (*chatCluster, *sluicetest.Project) {
	p, keyspace := sluicetest.New(t, nil), testenv.Keyspace(t)
	configure := func(project *sluicetest.Project, listen, kafka, store string) {
		project.Write("sluice.yaml", fmt.Sprintf("{listen: %q, topic_prefix: %s, kafka: {brokers: [%q]}, store: {hosts: [%q], keyspace: %s}, messages: {partitions: 6}}",
			listen, p.TopicPrefix, kafka, store, keyspace))
	}
	c := &chatCluster{T: t, history: chathistory.New(1, 2, 3, 4, 5, 6)}
	for range 3 {
		listen := "127.0.0.1:" + testenv.FreePort(t)
		i := &instance{project: p.Sibling(), url: "http://" + listen, kafka: testenv.NewProxy(t, testenv.Kafka(t)[0]), store: testenv.NewProxy(t, testenv.Cassandra(t)[0])}
		i.client = pb.NewMessageServiceClient(http.DefaultClient, i.url)
		configure(i.project, listen, i.kafka.Address, i.store.Address)
		c.instances = append(c.instances, i)
	}
	configure(p, "127.0.0.1:0", testenv.Kafka(t)[0], testenv.Cassandra(t)[0])
	p.Run("up", "--until-idle")
	for _, i := range c.instances {
		i.start()
	}
	return c, p
}

// balanced waits until the given instances serve all the shards evenly, and returns the owners.
func (c *chatCluster) balanced(instances ...*instance) (owners []string) {
	c.Helper()
	testenv.Eventually(c, func() error {
		reply, err := instances[0].client.GetShards(c.Context(), connect.NewRequest(&pb.GetShardsRequest{}))
		if err != nil {
			return err
		}
		owners = reply.Msg.GetOwners()
		for _, i := range instances {
			listed := len(slices.DeleteFunc(slices.Clone(owners), func(url string) bool { return url != i.url }))
			if served := i.Metric("sluice_messages_shards"); listed != len(owners)/len(instances) || served != float64(listed) {
				return fmt.Errorf("%s serves %v shards, and the owners are %v", i.url, served, owners)
			}
		}
		return nil
	})
	return owners
}

// flows waits until every channel has had some more calls answered.
func (c *chatCluster) flows() {
	c.Helper()
	before := map[int64]int{}
	for _, channel := range c.history.Channels {
		before[channel] = c.history.Answered(channel)
	}
	testenv.Eventually(c, func() error {
		for channel, answered := range before {
			if c.history.Answered(channel) < answered+10 {
				return fmt.Errorf("channel %d gets no answers", channel)
			}
		}
		return nil
	})
}

func (c *chatCluster) without(victim *instance) []*instance {
	return slices.DeleteFunc(slices.Clone(c.instances), func(i *instance) bool { return i == victim })
}

// lose waits until the others have taken over from an instance, and checks that they kept their own shards.
func (c *chatCluster) lose(victim *instance, how func()) {
	c.Helper()
	before := c.balanced(c.instances...)
	how()
	for partition, owner := range c.balanced(c.without(victim)...) {
		if before[partition] != victim.url && before[partition] != owner {
			c.Errorf("shard %d moved from %s to %s when %s left", partition, before[partition], owner, victim.url)
		}
	}
	c.flows()
}

func (c *chatCluster) everything(service pb.MessageServiceClient, channel int64) (all []chathistory.Message) {
	testenv.Eventually(c, func() (err error) {
		all, err = c.history.ReadAll(c.Context(), service, channel)
		return err
	})
	return all
}

func TestMessagesAreLinearizableThroughFaults(t *testing.T) {
	t.Parallel()
	c, p := newChatCluster(t)
	a, b, last := c.instances[0], c.instances[1], c.instances[2]
	routed, err := messages.New(nil, a.url, b.url, last.url)
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	var players sync.WaitGroup
	for player := range 15 {
		random := rand.New(rand.NewPCG(*killSeed, uint64(player)))
		// Some go to the owner and some to any instance. The rest only read, each from one instance, whatever befalls it.
		service := []func() pb.MessageServiceClient{
			func() pb.MessageServiceClient { return routed },
			func() pb.MessageServiceClient { return c.instances[random.IntN(3)].client },
			func() pb.MessageServiceClient { return c.instances[player%3].client },
		}[min(player/3, 2)]
		players.Go(func() {
			c.history.Play(ctx, chathistory.Player{Random: random, Writes: player < 6, Pause: 80 * time.Millisecond, Service: service})
		})
	}
	defer stop()

	c.lose(a, a.Kill)
	a.start()
	c.lose(b, func() { must(t, syscall.Kill(b.PID(), syscall.SIGSTOP)) })
	must(t, syscall.Kill(b.PID(), syscall.SIGCONT))
	c.lose(last, last.kafka.Stall)
	last.kafka.Cut()
	c.lose(a, a.Interrupt)
	a.start()
	for random, round := rand.New(rand.NewPCG(*killSeed, 99)), 0; round < 12; round++ {
		victim := c.instances[random.IntN(3)]
		[]*testenv.Proxy{victim.kafka, victim.store}[round%2].Cut()
		time.Sleep(time.Duration(random.IntN(700)) * time.Millisecond)
	}
	b.Kill()
	b.start()
	c.balanced(c.instances...)
	c.flows()
	stop()
	players.Wait()

	var rows []string
	for _, channel := range c.history.Channels {
		for _, m := range c.everything(routed, channel) {
			rows = append(rows, fmt.Sprintf("%d,%d,%s", channel, m.ID, m.Content))
		}
		must(t, c.history.Check(channel))
	}
	if a.kafka.Accepted.Load() < 10 || a.store.Accepted.Load() < 4 {
		t.Errorf("only %d and %d connections went through the proxies", a.kafka.Accepted.Load(), a.store.Accepted.Load())
	}
	p.Up("--only", "load")
	testenv.Eventually(t, func() error {
		return p.Prints(query("SELECT channel_id, message_id, content FROM events.messages ORDER BY channel_id, message_id DESC"), rows...)
	})
}
