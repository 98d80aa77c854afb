package chat

import "context"

// The logical names of the topics that moving to another store needs.
const (
	// PhasesTopic has one partition, with every change of phase and each shard's word that it has followed.
	PhasesTopic = "sluice.messages.phases"
	// MirrorTopic has a partition for each shard, with its writes while they go to two stores.
	MirrorTopic = "sluice.messages.mirror"
)

// Movable is a store that messages can move from and to.
type Movable interface {
	Store
	// Identity tells it from every other store.
	Identity() string
	// SaveNote writes a document of package migration's table.
	SaveNote(ctx context.Context, round, name, document string) error
	// Notes returns a round's documents whose names begin with a prefix, by name.
	Notes(ctx context.Context, round, prefix string) (map[string]string, error)
}
