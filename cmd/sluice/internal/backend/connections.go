package backend

import (
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/kafka/embedded"
	"example.com/sluice/internal/project"
	"example.com/sluice/internal/store/cql"
	"example.com/sluice/internal/warehouse/bigquery"
	"example.com/sluice/topics"
)

func (b *Set) cqlConfig(s project.Store) cql.Config {
	return cql.Config{
		Hosts: s.Hosts, Keyspace: s.Keyspace, Datacenter: s.Datacenter, Consistency: s.Consistency, ReadConsistency: s.ReadConsistency,
		TLS: s.TLS.Files(b.Dir), User: s.User, Password: s.Password.Reveal(), Logger: b.Logger,
	}
}

// kafkaConfig has no brokers if the project uses the embedded one.
func (b *Set) kafkaConfig() kafka.Config {
	c := b.Config
	config := kafka.Config{Brokers: c.Kafka.Brokers, TopicPrefix: c.TopicPrefix, AllowInsecure: c.Security.AllowInsecure, Logger: b.Logger}
	if b.Config.HasBroker() {
		return config
	}
	config.TLS = c.Kafka.TLS.Files(b.Dir)
	if s := c.Kafka.SASL; s != nil {
		config.SASL = &kafka.SASL{
			Mechanism: kafka.Mechanism(s.Mechanism), User: s.User, Password: s.Password.Reveal(),
			TokenFile: project.InFolder(b.Dir, s.TokenFile), TokenURL: s.TokenURL.Reveal(),
			ClientID: s.ClientID, ClientSecret: s.ClientSecret.Reveal(), Scope: s.Scope, Extensions: s.Extensions,
		}
	}
	return config
}

// brokerAccess is nil for a project with no tokens.
func (b *Set) brokerAccess() *embedded.Access {
	tokens, prefix := b.Config.Security.Tokens, b.Config.TopicPrefix
	if tokens == nil {
		return nil
	}
	personal := func() bool { return project.PersonalRecords(b.Topics(), b.Config.Sources) }
	return &embedded.Access{Tokens: tokens.Grants(), Personal: personal, OwnGroups: prefix + "sluice", Publishable: func() (names []string) {
		for _, t := range b.Topics() {
			if t.Foreign == "" && (!t.Own || t.Name == topics.MessageLog.Name()) {
				names = append(names, prefix+t.Name)
			}
		}
		return names
	}}
}

func (b *Set) bigQueryConfig() bigquery.Config {
	at := b.Config.Warehouse.BigQuery
	config := bigquery.Config{
		Project: at.Project, Location: at.Location, DatasetPrefix: b.Config.DatasetPrefix,
		Endpoint: at.Endpoint, StorageEndpoint: at.StorageEndpoint, Logger: b.Logger,
		DailyBudget: at.DailyBudget, DeferMerges: at.DeferMerges,
	}
	for _, external := range b.Config.External {
		config.External = append(config.External, external.Name)
	}
	return config
}
