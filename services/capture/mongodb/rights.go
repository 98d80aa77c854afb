package mongodb

import (
	"context"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// login is the connection's user, of which there is none on a server that asks for no password.
type login struct {
	Users []struct {
		Name     string `bson:"user"`
		Database string `bson:"db"`
	} `bson:"authenticatedUsers"`
	Privileges []privilege `bson:"authenticatedUserPrivileges"`
}

type privilege struct {
	// Resource has an empty name for every database or collection, and no names if it is the cluster.
	Resource struct {
		Database   *string `bson:"db"`
		Collection *string `bson:"collection"`
		Any        bool    `bson:"anyResource"`
	} `bson:"resource"`
	Actions []string `bson:"actions"`
}

func (s *source) login(ctx context.Context) (login, error) {
	return retry(ctx, func(ctx context.Context) (login, error) {
		var reply struct {
			Login login `bson:"authInfo"`
		}
		err := s.admin.RunCommand(ctx, bson.D{{Key: "connectionStatus", Value: 1}, {Key: "showPrivileges", Value: true}}).Decode(&reply)
		if err != nil {
			err = fmt.Errorf("ask MongoDB for the user's rights: %w", err)
		}
		return reply.Login, err
	})
}

// may reports whether an action is allowed on a collection or, if that is "", on a whole database.
func (l login) may(database, collection, action string) bool {
	covers := func(granted *string, name string) bool { return granted != nil && (*granted == "" || *granted == name) }
	return len(l.Users) == 0 || slices.ContainsFunc(l.Privileges, func(p privilege) bool {
		return (p.Resource.Any || covers(p.Resource.Database, database) && covers(p.Resource.Collection, collection)) &&
			(slices.Contains(p.Actions, action) || slices.Contains(p.Actions, "anyAction"))
	})
}

// readRemedy says how to let the user read a database.
func (l login) readRemedy(database string) string {
	if len(l.Users) == 0 {
		return "put a user and password in the source's url"
	}
	return fmt.Sprintf(`db.getSiblingDB(%s).grantRolesToUser(%s, [{role: "read", db: %s}])`, quote(l.Users[0].Database), quote(l.Users[0].Name), quote(database))
}

// explain names the action that failed in the source's database, and the remedy if a right is missing.
func (s *source) explain(ctx context.Context, action string, err error) error {
	if hasCode(err, codeUnauthorized) {
		if user, loginErr := s.login(ctx); loginErr == nil {
			return fmt.Errorf("%s: it is not allowed; to allow it: %s", action, user.readRemedy(s.db.Name()))
		}
	}
	return fmt.Errorf("%s: %w", action, err)
}
