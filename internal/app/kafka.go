package app

import (
	"path/filepath"

	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/project"
)

// kafkaConfig has no brokers if the project uses the embedded one. dir is the project's folder.
func kafkaConfig(c project.Config, dir string) kafka.Config {
	file := func(path string) string {
		if path == "" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(dir, path)
	}
	config := kafka.Config{Brokers: c.Kafka.Brokers, TopicPrefix: c.TopicPrefix}
	if len(config.Brokers) == 0 {
		return config
	}
	if t := c.Kafka.TLS; t != nil {
		config.TLS = &kafka.TLS{CAFile: file(t.CAFile), CertFile: file(t.CertFile), KeyFile: file(t.KeyFile), ServerName: t.ServerName}
	}
	if s := c.Kafka.SASL; s != nil {
		config.SASL = &kafka.SASL{
			Mechanism: kafka.Mechanism(s.Mechanism), User: s.User, Password: s.Password.Reveal(), TokenFile: file(s.TokenFile),
			TokenURL: s.TokenURL.Reveal(), ClientID: s.ClientID, ClientSecret: s.ClientSecret.Reveal(), Scope: s.Scope, Extensions: s.Extensions,
		}
	}
	return config
}
