package topics

import (
	"strings"
	"time"
)

const week = 7 * 24 * time.Hour

// everyRole stands for all roles but features, which uses no Kafka.
var everyRole = []string{"every role"}

// The topics of a captured source.
var (
	Changes = Spec{
		Of: []string{"SOURCE", "NAMESPACE", "TABLE"}, spell: legal, Holds: "a table's changes, in Debezium's envelope",
		Partitions: 1, PartitionsSetting: "partitions", Retention: week, RetentionSetting: "retention",
		Writers: []string{"capture"}, Readers: []string{"load", "export", "ingest"},
	}
	Cuts = Spec{
		Stem: "sluice-cuts", Of: []string{"SOURCE"}, spell: legal, Holds: "how far capture has come", Partitions: 1,
		Writers: []string{"capture"}, Readers: []string{"load", "export"}, Deleter: "load",
	}
	Owner = Spec{
		Stem: "sluice-owner", Of: []string{"SOURCE"}, spell: legal, Holds: "heartbeats of the process that captures", Partitions: 1,
		Writers: []string{"capture"}, Deleter: "capture",
	}
	Requests = Spec{
		Stem: "sluice-requests", Of: []string{"SOURCE"}, spell: legal, Holds: "requests to snapshot, skip or detach", Partitions: 1,
		Writers: []string{"commands"}, Readers: []string{"capture"},
	}
)

// Events is a topic that a project declares.
var Events = Spec{
	Of: []string{"TOPIC"}, declared: true, Holds: "a declared topic's events",
	Partitions: 1, PartitionsSetting: "partitions", Retention: week, RetentionSetting: "retention",
	Writers: []string{"ingest", "capture"}, Readers: []string{"load", "export"},
}

// ModelChanges is the topic that a model names under changes.
var ModelChanges = Spec{
	Of: []string{"CHANGES"}, Holds: "a model's changes, in Debezium's envelope",
	Partitions: 1, PartitionsSetting: "partitions", Retention: week, RetentionSetting: "retention",
	Writers: []string{"export"}, Readers: []string{"ingest"},
}

// The topics of an export. A sink may be down for as long as their retention before the store needs a refill.
var (
	Features = Spec{
		Stem: "sluice.features", Of: []string{"EXPORT"}, spell: strings.ToLower, Holds: "rows on their way to the store",
		Partitions: 4, AnyPartitions: true, Retention: week,
		Writers: []string{"export"}, Readers: []string{"sink", "ingest"}, Deleter: "commands", Group: "sluice.features.",
	}
	Served = Spec{
		Stem: "sluice.served", Of: []string{"EXPORT"}, spell: strings.ToLower, Holds: "what was served, for an export's history",
		Partitions: 4, AnyPartitions: true, Retention: week,
		Writers: []string{"sink"}, Readers: []string{"load"},
	}
	Exported = Spec{
		Stem: "sluice.exported", Of: []string{"EXPORT"}, spell: strings.ToLower, Holds: "how far a direct export has come", Partitions: 1,
		Writers: []string{"export"}, Deleter: "export",
	}
)

// The topics of the message service. All but Phases have one partition for each shard.
var (
	MessageLog = Spec{
		Stem: "messages", Holds: "writes to messages, as they were asked for",
		Partitions: 64, PartitionsSetting: "messages.partitions", Retention: week, RetentionSetting: "messages.retention",
		Writers: []string{"messages", "ingest", "load", "commands"}, Group: "sluice.messages.",
	}
	MessageResults = Spec{
		Stem: "sluice.messages", Holds: "each message as a write left it, or a tombstone",
		Partitions: MessageLog.Partitions, PartitionsSetting: "messages.partitions", Retention: week, RetentionSetting: "messages.retention",
		Writers: []string{"messages"}, Readers: []string{"load", "ingest"},
	}
	Phases = Spec{
		Stem: "sluice.messages.phases", Holds: "the phases of a move to another store", Partitions: 1,
		Writers: []string{"messages", "commands"},
	}
	Mirror = Spec{
		Stem: "sluice.messages.mirror", Holds: "writes while they go to two stores",
		Partitions: MessageLog.Partitions, PartitionsSetting: "messages.partitions", Retention: week, RetentionSetting: "messages.retention",
		Writers: []string{"messages"},
	}
)

// The topics of an installation as a whole.
var (
	Schemas = Spec{Stem: "_sluice.schemas", Holds: "the schema registry", Partitions: 1, Synced: true, Writers: everyRole}
	// Ledger is needed because Kafka keeps no note of who made or altered a topic.
	Ledger = Spec{Stem: "sluice-topics", Holds: "which topics Sluice created", Partitions: 1, Synced: true, Writers: everyRole}
	// Installation's topic id also tells the log from any other.
	Installation = Spec{Stem: "sluice-installation", Holds: "which installation owns each name", Partitions: 1, Writers: everyRole}
	// Erasures outlasts any warehouse, so that none is filled with what has been erased.
	Erasures = Spec{
		Stem: "sluice-erasures", Holds: "digests of the keys that have been erased", Partitions: 1, Synced: true,
		Writers: []string{"commands"}, Readers: []string{"load", "export"},
	}
	// Slots never has a record.
	Slots = Spec{
		Stem: "sluice-slots", Holds: "nothing; its partitions share out work among processes", Partitions: 32,
		Readers: []string{"load", "derive", "export"}, Group: "sluice-slots.",
	}
)

// All lists every spec.
var All = []Spec{
	Changes, Cuts, Owner, Requests, Events, ModelChanges, Features, Served, Exported,
	MessageLog, MessageResults, Phases, Mirror, Schemas, Ledger, Installation, Erasures, Slots,
}
