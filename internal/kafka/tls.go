package kafka

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// TLS encrypts the connections to the brokers, whose certificates are always verified. Its files are PEM.
type TLS struct {
	// CAFile holds the authorities to trust in place of the system's.
	CAFile string
	// CertFile and KeyFile identify the client. They are read for each connection, so they may be renewed in place.
	CertFile, KeyFile string
	// ServerName is the name that the brokers' certificates must have. The default is each broker's host.
	ServerName string
}

func (t TLS) load() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: t.ServerName}
	if t.CAFile != "" {
		text, err := os.ReadFile(t.CAFile)
		if err != nil {
			return nil, fmt.Errorf("read kafka.tls.ca_file: %w", withoutPath(err))
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("kafka.tls.ca_file: %s holds no certificate in PEM; convert a Java trust store with keytool -exportcert -rfc", t.CAFile)
		}
	}
	if t.CertFile == "" && t.KeyFile == "" {
		return config, nil
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("read kafka.tls.cert_file and key_file: %w; both must be PEM files, and the key have no passphrase", withoutPath(err))
		}
		return &pair, nil
	}
	_, err := config.GetClientCertificate(nil)
	return config, err
}

// withoutPath leaves a file's name out of its error, since a key or a token may have been given in place of the name.
func withoutPath(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}
