package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"example.com/sluice/internal/avro"
)

// Remote is an avro.Registry over an outside registry with Confluent's routes.
type Remote struct {
	client  *sr.Client
	address string // with no credentials
}

// NewRemote prepares a client. A user and password in the URL are sent by basic authentication.
func NewRemote(address string) (*Remote, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		// The address may hold a password, so the message repeats neither it nor the parser's error.
		return nil, errors.New("the schema registry's URL is not of the form http://HOST:PORT or https://USER:PASSWORD@HOST")
	}
	options := []sr.ClientOpt{sr.HTTPClient(&http.Client{Timeout: patience}), sr.UserAgent("sluice")}
	if u.User != nil {
		password, _ := u.User.Password()
		options = append(options, sr.BasicAuth(u.User.Username(), password))
		u.User = nil
	}
	address = strings.TrimRight(u.String(), "/")
	client, err := sr.NewClient(append(options, sr.URLs(address))...)
	if err != nil {
		return nil, fmt.Errorf("schema registry at %s: %w", address, err)
	}
	return &Remote{client: client, address: address}, nil
}

// Register implements avro.Registry. It changes the subject's level only if that refuses the schema,
// since doing so may take a right that registering does not.
func (r *Remote) Register(ctx context.Context, subject, schema string, e avro.Evolution) (int, error) {
	register := func() (int, error) { return r.client.RegisterSchema(ctx, subject, sr.Schema{Schema: schema}, -1, -1) }
	id, err := register()
	if reply, ok := errors.AsType[*sr.ResponseError](err); ok && reply.StatusCode == http.StatusConflict && e == avro.AnyChange {
		if err = r.client.SetCompatibility(ctx, sr.SetCompatibility{Level: sr.CompatNone}, subject)[0].Err; err == nil {
			id, err = register()
		}
	}
	return id, r.explain(err)
}

// Fetch implements avro.Registry.
func (r *Remote) Fetch(ctx context.Context, id int) (string, error) {
	switch schema, err := r.client.SchemaByID(ctx, id); {
	case err != nil:
		return "", r.explain(err)
	case schema.Type != sr.TypeAvro:
		return "", refuse(codeBadSchema, "it is %s, not Avro", schema.Type)
	case len(schema.References) > 0:
		return "", refuse(codeBadSchema, "it refers to other schemas; define the named types inside it")
	default:
		return schema.Schema, nil
	}
}

// explain goes by the registry's own code: a bare 404 may come from a proxy or a wrong URL,
// and says nothing of a schema.
func (r *Remote) explain(err error) error {
	if err == nil {
		return nil
	}
	if reply, ok := errors.AsType[*sr.ResponseError](err); ok {
		err = refuse(reply.ErrorCode, "HTTP %d: %.500s", reply.StatusCode, reply.Error())
	}
	return fmt.Errorf("schema registry at %s: %w", r.address, err)
}
