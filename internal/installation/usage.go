package installation

import (
	"context"
	"errors"
	"slices"

	"example.com/sluice/internal/part"
	"example.com/sluice/internal/project"
	"example.com/sluice/internal/store"
)

// usage is what a process is about to work on.
type usage struct {
	project *project.Project
	// roles choose the back ends that are asked.
	roles part.Roles
	// only, if set, is the one name in the log that is asked for.
	only string
	// export, if set, is one beside the project's.
	export string
	// nextStore, if set, is about to be written by the message service.
	nextStore store.Features
}

// admit returns an *RefusedError if any of a usage is another installation's. Otherwise it returns the
// process's installation, and if take is set, records that as the owner.
func (g *Gate) admit(ctx context.Context, u usage, take bool) (self Self, err error) {
	if g.Folder == "" || selfContained(g.Config, u.project) {
		return self, nil
	}
	setup, claims, err := g.claims(ctx, u, take)
	if err != nil {
		return self, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	folder, err := g.folder.Get(ctx)
	if err != nil {
		return self, err
	}
	self = folder.Self(setup)
	for _, claim := range claims {
		err := self.Check(ctx, claim)
		if refused, ok := errors.AsType[*RefusedError](err); ok && refused.Owner.Folder == folder.CopyOf {
			refused.CopyOf = folder.CopyOf
		}
		if err != nil {
			return self, err
		}
	}
	if !take {
		return self, nil
	}
	if err := folder.Save(setup); err != nil {
		return self, err
	}
	for _, claim := range claims {
		if err := self.Take(ctx, claim); err != nil {
			return self, err
		}
	}
	return self, nil
}

// claims opens the back ends that the roles write, and lists the names that they use in each.
func (g *Gate) claims(ctx context.Context, u usage, take bool) (Setup, []Claim, error) {
	setup := Setup{HasBroker: g.Config.HasBroker(), Up: len(g.Roles) > 0}
	setup.Writes = g.Roles.WriteWarehouse() || take && u.roles.WriteWarehouse()
	for _, id := range u.project.Replaces {
		setup.Replaces = append(setup.Replaces, ID(id))
	}
	cluster, err := g.Kafka.Get(ctx)
	if err != nil {
		return setup, nil, err
	}
	log := LogLedger{Cluster: cluster}
	if setup.Log, err = log.Identify(ctx, take); err != nil {
		return setup, nil, err
	}
	claims := []Claim{{In: Kafka, Ledger: log, Names: g.logNames(u)}}

	if at := g.Config.Warehouse.BigQuery; at != nil {
		setup.BigQuery = at.Project + "." + g.Config.DatasetPrefix
		if u.roles.WriteWarehouse() {
			w, err := g.Warehouse.Get(ctx)
			if err != nil {
				return setup, nil, err
			}
			ledger := WarehouseLedger{Warehouse: w}
			claims = append(claims, Claim{In: Warehouse, Ledger: ledger, Names: warehouseNames(u.project)})
		}
	}

	names := g.messageNames(u)
	if u.roles.Has(part.Sink) {
		names = append(names, u.exportNames()...)
	}
	if len(names) == 0 {
		return setup, claims, nil
	}
	s, err := g.Store.Get(ctx)
	if err != nil {
		return setup, nil, err
	}
	setup.Stores = []string{s.Identity()}
	if shared, ok := s.(SharedStore); ok {
		claims = append(claims, storeClaim(shared, names))
	}
	if shared, ok := u.nextStore.(SharedStore); ok {
		setup.Stores = append(setup.Stores, u.nextStore.Identity())
		claims = append(claims, storeClaim(shared, g.messageNames(u)))
	}
	return setup, claims, nil
}

func storeClaim(s SharedStore, names []string) Claim {
	return Claim{In: Store, Ledger: StoreLedger{Store: s}, Names: names}
}

// selfContained reports whether a project reaches nothing outside its folder, so that a copy of it can do no harm.
func selfContained(c project.Config, p *project.Project) bool {
	return !c.KafkaIsReachable() && !c.OnBigQuery() && len(c.Store.Hosts) == 0 &&
		len(p.Sources) == 0
}

func (g *Gate) logNames(u usage) (names []string) {
	if u.only != "" {
		return []string{u.only}
	}
	if g.Config.HasBroker() {
		names = append(names, Broker)
	}
	for _, source := range u.project.Sources {
		names = append(names, Source(source.Name))
	}
	for _, topic := range u.project.ChangesTopics() {
		names = append(names, Topic(topic))
	}
	if len(u.project.Erasure) > 0 && u.roles.Has(part.Load) { // or one project's keys would be erased from another
		names = append(names, "the list of erased keys")
	}
	return slices.Concat(names, u.exportNames(), g.messageNames(u))
}

func (g *Gate) messageNames(u usage) []string {
	if g.Config.Messages == nil || !u.roles.Has(part.Messages) {
		return nil
	}
	return []string{Messages}
}

func (u usage) exportNames() (names []string) {
	if u.export != "" {
		names = append(names, Export(u.export))
	}
	for _, name := range u.project.ExportNames() {
		names = append(names, Export(name))
	}
	return names
}

func warehouseNames(p *project.Project) (names []string) {
	for _, source := range p.Sources {
		names = append(names, Dataset(source.Name))
	}
	for _, topic := range p.Topics {
		if topic.Load != project.LoadNone {
			names = append(names, Table(topic.Table.Name))
		}
	}
	for _, m := range p.Models {
		names = append(names, Table(m.Name))
	}
	return names
}
