package testenv

import (
	"net"
	"path/filepath"
	"testing"
)

var (
	kafkaTLSListener  = listener{"kafka", "SLUICE_TEST_KAFKA_TLS_PORT", "17094"}
	kafkaSASLListener = listener{"kafka", "SLUICE_TEST_KAFKA_SASL_PORT", "17095"}
)

// SecureKafka locates the listeners of the test cluster that use TLS.
type SecureKafka struct {
	// TLS wants the client's certificate.
	TLS string
	// SASL wants User and Password by PLAIN or SCRAM, or by OAUTHBEARER any unsigned JWT that has not expired.
	SASL, User, Password string
	// CAFile has signed the broker's certificate, which is for 127.0.0.1 and kafka.test, and the client's.
	CAFile, CertFile, KeyFile string
}

// KafkaSecured returns other ways into the cluster that Kafka returns.
func KafkaSecured(t testing.TB) SecureKafka {
	t.Helper()
	_, port, _ := net.SplitHostPort(kafkaListener.address(t)) // address made it
	dir := filepath.Join(cacheDir(), "run", "kafka-"+port)
	return SecureKafka{
		TLS: kafkaTLSListener.address(t), SASL: kafkaSASLListener.address(t), User: "sluice", Password: "test-password",
		CAFile: filepath.Join(dir, "ca.pem"), CertFile: filepath.Join(dir, "client.pem"), KeyFile: filepath.Join(dir, "client.key"),
	}
}
