package kafka

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// security returns the options that encrypt a client's connections and log them in.
func (c Config) security() (options []kgo.Opt, err error) {
	if c.TLS != nil {
		config, err := c.TLS.Load("kafka.tls")
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(config))
	}
	if c.SASL != nil {
		mechanism, err := c.SASL.mechanism()
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism))
	}
	return options, nil
}

// unreachable explains a request that no broker answered, with the setting to look at if the cause points to one.
func (c *Cluster) unreachable(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	alert, _ := errors.AsType[*net.OpError](err)
	var remedy string
	switch {
	case untrusted:
		remedy = "; check kafka.tls.ca_file and server_name"
	case alert != nil && alert.Op == "remote error":
		remedy = "; if the broker wants a client certificate, check kafka.tls.cert_file and key_file"
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		remedy = "; check the credentials under kafka.sasl"
	case errors.Is(err, kerr.UnsupportedSaslMechanism), errors.Is(err, kerr.IllegalSaslState):
		remedy = "; this listener does not take kafka.sasl.mechanism"
	}
	return fmt.Errorf("reach Kafka at %s: %w%s", c.address(), err, remedy)
}
