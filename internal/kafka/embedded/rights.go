package embedded

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"example.com/sluice/internal/access"
	"example.com/sluice/internal/kafka"
)

// Access makes callers log in with a token, and gives them no more than its scopes allow elsewhere.
type Access struct {
	Tokens access.Tokens
	// Personal, if set, reports that records may hold personal data. A reader then needs the scope for that to log in as one.
	Personal func() bool
	// Publishable returns the whole names of the topics that the publish scope writes to. They may change.
	Publishable func() []string
	// OwnGroups begins the name of each of Sluice's own consumer groups, which only an administrator may join.
	OwnGroups string
}

// forgetRights removes the users and rights of the last start, which kfake would put in place of this one's.
func forgetRights(dir string) error {
	for _, file := range []string{"sasl.json", "acls.json"} {
		if err := os.Remove(filepath.Join(dir, file)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (l *logins) options() []kfake.Opt {
	const plain = "PLAIN"
	return []kfake.Opt{
		kfake.EnableSASL(), kfake.EnableACLs(), kfake.Superuser(plain, administrator, l.secret),
		kfake.User(plain, publisher, l.secret), kfake.User(plain, reader, l.secret), kfake.User(plain, publisherReader, l.secret),
	}
}

// Login returns how this process logs in, or nil if no one has to.
func (b *Broker) Login() *kafka.SASL {
	if b.logins == nil {
		return nil
	}
	return &kafka.SASL{Mechanism: kafka.Plain, User: administrator, Password: b.logins.secret}
}

// administer lends use a client that has every right.
func (b *Broker) administer(use func(*kadm.Client) error) error {
	options := []kgo.Opt{kgo.SeedBrokers(b.addr)}
	if b.logins != nil {
		options = append(options, kgo.SASL(plain.Auth{User: administrator, Pass: b.logins.secret}.AsMechanism()))
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return err
	}
	defer client.Close()
	return use(kadm.NewClient(client))
}

var (
	publishers = []string{"User:" + publisher, "User:" + publisherReader}
	readers    = []string{"User:" + reader, "User:" + publisherReader}
)

// grantScopes gives the rights that do not depend on the project.
func (b *Broker) grantScopes(ctx context.Context, a *Access) error {
	return b.grant(ctx,
		kadm.NewACLs().Deny(readers...).Groups(a.OwnGroups).ResourcePatternType(kadm.ACLPatternPrefixed).Operations(kadm.OpAll),
		kadm.NewACLs().Allow(readers...).Topics("*").Groups("*").ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpRead),
		kadm.NewACLs().Allow(publishers...).TransactionalIDs("*").ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpWrite))
}

func (b *Broker) grant(ctx context.Context, rights ...*kadm.ACLBuilder) error {
	return b.administer(func(admin *kadm.Client) error {
		for _, right := range rights {
			created, err := admin.CreateACLs(ctx, right)
			for _, result := range created {
				err = errors.Join(err, result.Err)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func writing(topics []string) *kadm.ACLBuilder {
	return kadm.NewACLs().Allow(publishers...).AllowHosts("*").Topics(topics...).
		ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpWrite)
}

// grantTopics lets the publish scope write to these topics and no others.
func (b *Broker) grantTopics(ctx context.Context, topics []string) error {
	if slices.Equal(topics, b.publishable) {
		return nil
	}
	gone := slices.DeleteFunc(slices.Clone(b.publishable), func(topic string) bool { return slices.Contains(topics, topic) })
	if len(gone) > 0 {
		err := b.administer(func(admin *kadm.Client) error {
			_, err := admin.DeleteACLs(ctx, writing(gone))
			return err
		})
		if err != nil {
			return err
		}
	}
	if len(topics) > 0 {
		if err := b.grant(ctx, writing(topics)); err != nil {
			return err
		}
	}
	b.publishable = topics
	return nil
}

// followTopics keeps the publish scope's rights in step with the project until ctx ends.
func (b *Broker) followTopics(ctx context.Context, a *Access, log *slog.Logger) {
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if err := b.grantTopics(ctx, a.Publishable()); err != nil && ctx.Err() == nil {
			log.Warn("the embedded Kafka could not update which topics a token publishes to", "error", err)
		}
	}
}
