package campaign

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/chat"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/store"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/internal/warehouse/duckdb/engine"
	"example.com/sluice/topics"
)

// plantBreaches damages a system that has passed its audit, behind Sluice's back, and wants the checker to name the
// guarantee. The damage adds up, so each breach is known by its evidence, which must not be there before.
func (r *trial) plantBreaches(t *testing.T) {
	for _, c := range []struct {
		name     string
		plant    func(*testing.T)
		broken   guarantee
		evidence string
	}{
		{"Kafka has an event twice", r.repeatClick, exactlyOnce, "loaded twice"},
		{"an event is lost", r.alterWarehouse("DELETE FROM events.clicks WHERE id = " + r.acknowledgedClick()), exactlyOnce, "is lost"},
		{"a value is rounded", r.alterWarehouse("UPDATE events.clicks SET price = round(price, 2) WHERE lane = 1"), nothingInSilence, "has the price"},
		{"a dead letter is dropped", r.dropLetters, nothingInSilence, "left no dead letter"},
		{"a model keeps a wrong sum", r.alterWarehouse("UPDATE derived.branches SET received = received + 1"), modelEqualsQuery, "derived.branches is"},
		{"a sliding window keeps a transfer", r.alterWarehouse("UPDATE derived.recent SET amount = amount + 1"), modelEqualsQuery, "newest transfers sum to"},
		{"an erased person is in a table", r.alterWarehouse("UPDATE events.visits SET person = 1 WHERE id = (SELECT max(id) FROM events.visits)"), erasedStaysErased, "has visits of"},
		{"an erased person is served", r.reviveVisitor, erasedStaysErased, "the export serves"},
		{"a message goes back to another text", r.rewriteMessage, messagesAreCurrent, "not linearizable"},
		{"a feature row is overwritten by an older one", r.rewindFeature, featuresGoForward, "back from transaction"},
		{"a deleted feature row is written again", r.reviveFeature, featuresGoForward, "again after its deletion"},
		{"the store loses a message", r.loseMessage, messagesAreCurrent, "lacks message"},
		{"the store gets a deleted message back", r.reviveMessage, messagesAreCurrent, "has returned"},
		{"a cut claims commits that it lacks", r.forgeCut, windowsAreComplete, "ran without transfer"},
		{"one table lacks its part of a transaction", r.alterWarehouse("DELETE FROM bank.transfers WHERE n = (SELECT max(n) FROM bank.transfers)"), wholeTransactions, "transfers at"},
	} {
		t.Run(c.name, func(t *testing.T) {
			find := func() (found []breach) {
				must(t, persist(t.Context(), func() error {
					v, err := r.checker.audit(t.Context())
					if err == nil {
						found = slices.DeleteFunc(v.breaches, func(b breach) bool { return b.guarantee != c.broken || !strings.Contains(b.evidence, c.evidence) })
					}
					return err
				}))
				return found
			}
			if found := find(); len(found) > 0 {
				t.Fatalf("before it was planted: %v", found[0])
			}
			c.plant(t)
			must(t, persist(t.Context(), func() error {
				found := find()
				if len(found) == 0 {
					return fmt.Errorf("the checker finds no breach of %v", c.broken)
				}
				t.Logf("%.200v", found[0])
				return nil
			}))
		})
	}
}

func (r *trial) connectKafka(t testing.TB) *kafka.Cluster {
	cluster, err := kafka.Connect(kafka.Config{Brokers: r.brokers, TopicPrefix: r.prefix})
	must(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

// inWarehouse opens the warehouse's file while its process is down.
func (r *trial) inWarehouse(t testing.TB, use func(*engine.Conn)) {
	r.warehouse().kill()
	defer r.warehouse().start()
	db, err := engine.Open(filepath.Join(r.warehouse().dataFolder(), "warehouse.duckdb"), engine.Options{})
	must(t, err)
	defer db.Close()
	conn, err := db.Connect()
	must(t, err)
	defer conn.Close()
	use(conn)
}

func (r *trial) alterWarehouse(statement string) func(*testing.T) {
	return func(t *testing.T) {
		r.inWarehouse(t, func(conn *engine.Conn) {
			_, err := conn.Exec(t.Context(), statement)
			must(t, err)
		})
	}
}

func (r *trial) alterStore(t *testing.T, statement string, args ...any) {
	session := testenv.CQL(t, r.servers["cassandra"].addresses())
	must(t, session.Query(statement, args...).Consistency(gocql.All).WithTimestamp(time.Now().Add(time.Hour).UnixMicro()).Exec())
}

func (r *trial) acknowledgedClick() string {
	return fmt.Sprint(slices.IndexFunc(r.clicks.record, func(c click) bool { return c.acknowledged }))
}

// repeatClick copies the second record of each partition.
func (r *trial) repeatClick(t *testing.T) {
	cluster := r.connectKafka(t)
	extent, err := cluster.Extent(t.Context(), "clicks")
	must(t, err)
	for partition, end := range extent.End {
		for record, err := range cluster.Scan(t.Context(), kafka.Span{Topic: "clicks", Partition: int32(partition), From: min(end, 1), To: min(end, 2)}) {
			must(t, err)
			must(t, r.produce(t.Context(), &kgo.Record{Topic: record.Topic, Key: record.Key, Value: record.Value}))
		}
	}
}

func (r *trial) dropLetters(t *testing.T) {
	must(t, r.poison.sendRecords(t.Context(), "clicks"))
	must(t, persist(t.Context(), func() error {
		v := new(verdicts)
		_, err := r.poison.look(t.Context(), v, true)
		return errors.Join(err, v.err())
	}))
	r.alterWarehouse("DELETE FROM meta.dead_letters")(t)
}

// writeFeature stores the first state of an account for which is reports true.
func (r *trial) writeFeature(t *testing.T, is func(account) bool) {
	for _, tx := range r.bank.ledger {
		if i := slices.IndexFunc(tx.accounts[:], is); i >= 0 {
			a := tx.accounts[i]
			r.alterStore(t, fmt.Sprintf("INSERT INTO %s.positions (id, seq, balance, %q, %q) VALUES (?, ?, ?, ?, 1)", keyspace, store.StampColumn, store.GenerationColumn),
				a.ID, a.Seq, a.Balance, time.Now().UnixMicro())
			return
		}
	}
	t.Fatal("no account suits")
}

func (r *trial) rewindFeature(t *testing.T) {
	open := r.bank.accountsAt(r.bank.last())
	r.writeFeature(t, func(a account) bool {
		return slices.ContainsFunc(open, func(now account) bool { return now.ID == a.ID && now.Seq > a.Seq })
	})
}

func (r *trial) reviveFeature(t *testing.T) {
	r.writeFeature(t, func(a account) bool { return r.features[0].deleted[a.ID] })
}

func (r *trial) reviveVisitor(t *testing.T) {
	r.alterStore(t, fmt.Sprintf("INSERT INTO %s.visitors (person, visits, %q, %q) VALUES (1, 1, ?, 1)", keyspace, store.StampColumn, store.GenerationColumn),
		time.Now().UnixMicro())
}

// alterMessages also empties the instances' caches.
func (r *trial) alterMessages(t *testing.T, statement string, args ...any) {
	r.alterStore(t, statement, args...)
	for _, p := range r.running("messages") {
		p.kill()
		p.start()
	}
}

func (r *trial) loseMessage(t *testing.T) {
	c := r.chat[0]
	id := c.record[slices.Min(slices.Collect(maps.Keys(c.live)))].id
	r.alterMessages(t, "DELETE FROM "+keyspace+".messages WHERE channel_id = ? AND bucket = ? AND message_id = ?", c.id, chat.BucketOf(id), id)
}

// rewriteMessage gives one of the crowd's messages the text of another.
func (r *trial) rewriteMessage(t *testing.T) {
	for _, channel := range r.crowd.history.Channels {
		all, err := r.crowd.history.ReadAll(t.Context(), r.anyInstance(), channel)
		must(t, err)
		if len(all) > 1 {
			r.alterMessages(t, "UPDATE "+keyspace+".messages SET content = ? WHERE channel_id = ? AND bucket = ? AND message_id = ?",
				all[1].Content, channel, chat.BucketOf(all[0].ID), all[0].ID)
			return
		}
	}
	t.Fatal("no channel has two messages")
}

func (r *trial) reviveMessage(t *testing.T) {
	for _, c := range r.chat {
		if author := slices.IndexFunc(c.record, func(m message) bool { return m.id != 0 && m.acknowledged == deleted }); author >= 0 {
			id := c.record[author].id
			r.alterMessages(t, "INSERT INTO "+keyspace+".messages (channel_id, bucket, message_id, author_id, content) VALUES (?, ?, ?, ?, ?)",
				c.id, chat.BucketOf(id), id, author, contentOf(int64(author), created))
			return
		}
	}
	t.Fatal("no message has been deleted")
}

// forgeCut commits two transfers of a window to come, and stops capture between them. It then writes a cut by which
// the source is complete past that window.
func (r *trial) forgeCut(t *testing.T) {
	at := time.Now().Add(2 * patience)
	must(t, r.bank.transfer(t.Context(), at))
	must(t, persist(t.Context(), func() error {
		n, err := queryValue[int64](t.Context(), r.system, "SELECT MAX(n) FROM bank.transfers")
		if err == nil && n != r.bank.last() {
			err = fmt.Errorf("the warehouse is at transaction %d", n)
		}
		return err
	}))
	for _, p := range r.running("capture") {
		p.kill()
	}
	must(t, r.bank.transfer(t.Context(), at))
	journal, last, err := r.connectKafka(t).Journal(topics.Cuts.Topic("bank")).Claim(t.Context())
	must(t, err)
	cut, err := change.ParseCut(last.Value)
	must(t, err)
	cut.Epoch, cut.Complete = journal.Epoch(), at.Add(2*window)
	forged, err := cut.Marshal()
	must(t, err)
	_, err = journal.Append(t.Context(), forged)
	must(t, err)
}
