package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// KafkaCluster is some Apache Kafka brokers of a test's own. The first is also the controller.
type KafkaCluster struct {
	// Brokers are their host:port. Their ids count from 1.
	Brokers []string
	folders []string
	envs    [][]string
	running []*exec.Cmd
}

// PrivateKafka starts an empty cluster that ends with the test. The properties override the shared broker's.
func PrivateKafka(t testing.TB, brokers int, properties string) *KafkaCluster {
	t.Helper()
	return startKafka(t, brokers, "", properties)
}

// AuthorizingKafka starts one broker that enforces ACLs. Whoever connects to its Brokers may do anything. At the returned
// address a client logs in by PLAIN, with no TLS, as the User of KafkaSecured, who starts with no rights.
func AuthorizingKafka(t testing.TB) (c *KafkaCluster, login string) {
	t.Helper()
	login = "127.0.0.1:" + FreePort(t)
	return startKafka(t, 1, ",SASL://"+login, `listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS`), login
}

func startKafka(t testing.TB, brokers int, moreListeners, properties string) *KafkaCluster {
	t.Helper()
	Kafka(t) // whose jars it uses
	c, controller := &KafkaCluster{running: make([]*exec.Cmd, brokers)}, FreePort(t)
	for i := range brokers {
		folder, port := t.TempDir(), FreePort(t)
		roles, listeners := "broker", "PLAINTEXT://127.0.0.1:"+port+moreListeners
		if i == 0 {
			roles, listeners = "broker,controller", listeners+",CONTROLLER://127.0.0.1:"+controller
		}
		// A broker cannot come back until its former session has timed out.
		settings := fmt.Sprintf(`node.id=%d
process.roles=%s
listeners=%s
advertised.listeners=%[3]s
broker.session.timeout.ms=12000
%s
`, i+1, roles, listeners, properties)
		Must(t, os.WriteFile(filepath.Join(folder, "extra.properties"), []byte(settings), 0o600))
		Must(t, os.WriteFile(filepath.Join(folder, "extra.options"), []byte("-Xms64m -Xmx256m\n"), 0o600))
		c.Brokers, c.folders = append(c.Brokers, "127.0.0.1:"+port), append(c.folders, folder)
		c.envs = append(c.envs, append(os.Environ(), "SLUICE_TEST_FOLDER="+folder, "SLUICE_TEST_KAFKA_CONTROLLER_PORT="+controller))
		c.launch(t, i)
		t.Cleanup(func() {
			_ = c.running[i].Process.Kill() // it may have ended already
			_ = c.running[i].Wait()         // which reports the signal
		})
	}
	c.await(t, brokers)
	return c
}

func (c *KafkaCluster) launch(t testing.TB, broker int) {
	t.Helper()
	log, err := os.Create(filepath.Join(c.folders[broker], "log"))
	Must(t, err)
	defer log.Close()
	server := exec.Command("setpriv", "--pdeathsig=KILL", Script(t, "servers"), "run", "kafka")
	server.Env, server.Stdout, server.Stderr = c.envs[broker], log, log
	Must(t, server.Start())
	c.running[broker] = server
}

// await waits until so many brokers are up.
func (c *KafkaCluster) await(t testing.TB, brokers int) {
	t.Helper()
	check := func() error {
		client, err := kgo.NewClient(kgo.SeedBrokers(c.Brokers[0]))
		Must(t, err)
		defer client.Close()
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		metadata, err := kadm.NewClient(client).BrokerMetadata(ctx)
		if err == nil && len(metadata.Brokers) != brokers {
			err = fmt.Errorf("%d brokers are up, not %d", len(metadata.Brokers), brokers)
		}
		return err
	}
	if err := poll(check); err != nil && poll(check) != nil { // several that start at once take long
		var logs strings.Builder
		for _, folder := range c.folders {
			logs.WriteString(ReadFile(t, filepath.Join(folder, "log")))
		}
		t.Fatalf("run Kafka: %v\n%s", err, &logs)
	}
}

// Stop ends the last broker in order, and waits until the cluster has let it go.
func (c *KafkaCluster) Stop(t testing.TB) {
	t.Helper()
	last := len(c.running) - 1
	Must(t, c.running[last].Process.Signal(syscall.SIGTERM))
	_ = c.running[last].Wait() // which reports the signal
	c.await(t, last)
}

// Kill ends the last broker at once. The cluster finds out when the broker's session times out.
func (c *KafkaCluster) Kill(t testing.TB) {
	t.Helper()
	last := c.running[len(c.running)-1]
	Must(t, last.Process.Kill())
	_ = last.Wait() // which reports the signal
}

// Start brings the last broker back, with its data.
func (c *KafkaCluster) Start(t testing.TB) {
	t.Helper()
	c.launch(t, len(c.running)-1)
	c.await(t, len(c.running))
}

// Segment returns the file in which the last broker keeps the first records of a topic's partition 0.
func (c *KafkaCluster) Segment(topic string) string {
	return filepath.Join(c.folders[len(c.folders)-1], "data", topic+"-0", "00000000000000000000.log")
}
