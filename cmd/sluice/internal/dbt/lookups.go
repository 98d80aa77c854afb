package dbt

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"iter"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"

	"example.com/sluice/internal/query"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/services/bqapi"
)

// lookUps answers what dbt asks of BigQuery while it compiles. A macro takes "not found" for a table with no columns, and
// goes on to select NULLs. So a table that is there and cannot be told of gives an error, which stops the model.
type lookUps struct {
	url, token string
	close      func()

	// mu guards the importer while the server runs.
	mu       sync.Mutex
	importer *importer
	// target is where dbt writes each model's SQL once it has compiled it, which is before any model that reads it.
	target string
}

func (m *importer) serveLookUps(target string) (*lookUps, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	l := &lookUps{url: "http://" + listener.Addr().String(), token: rand.Text(), importer: m, target: target}
	api := bqapi.New(func(context.Context) (bqapi.Session, error) {
		return bqapi.Session{Resolver: query.Resolver{Analyzer: m.Analyzer, Catalog: l}, Read: l.read}, nil
	}, "")
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+l.token)) == 0 {
			bqapi.WriteError(w, http.StatusForbidden, "this server is for one run of dbt")
			return
		}
		api.ServeHTTP(w, r)
	})}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) }) // dbt reports a server that has gone
	l.close = func() {
		server.Close()
		serving.Wait()
		api.Close()
	}
	return l, nil
}

// while holds the look-ups up.
func (l *lookUps) while(do func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return do()
}

// Names implements query.Catalog.
func (l *lookUps) Names() []table.Name {
	l.mu.Lock()
	defer l.mu.Unlock()
	names := slices.SortedFunc(maps.Keys(l.importer.relations), table.Name.Compare)
	return slices.DeleteFunc(names, func(name table.Name) bool { return l.importer.relations[name].absent })
}

// IsView implements query.Catalog. Every model is one here, so that is_incremental() is false whatever its settings.
func (l *lookUps) IsView(name table.Name) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.importer.relations[name]
	return r != nil && r.node.Kind == "model"
}

// Find implements query.Catalog.
func (l *lookUps) Find(_ context.Context, name table.Name) (query.Table, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.importer.relations[name]
	if r == nil || r.absent {
		return query.Table{}, &query.NotFoundError{Table: name}
	}
	err := l.resolve(r)
	return query.Table{Table: warehouse.Table{Name: name, Schema: r.schema}, View: r.query, Rows: r.rows}, err
}

// resolve finds a model's columns.
func (l *lookUps) resolve(r *relation) error {
	if r.schema != nil {
		return nil
	}
	code, err := os.ReadFile(filepath.Join(l.target, "compiled", r.node.Package, r.node.File))
	if r.node.Kind != "model" || err != nil || r.resolving {
		return fmt.Errorf("the columns of %s are not known at this point", r.node)
	}
	r.resolving = true
	defer func() { r.resolving = false }()
	m, tables := l.importer, sql.Schemas{}
	text, err := m.rename(string(code), func(input *relation) (table.Name, error) {
		err := l.resolve(input)
		tables[input.node.relation()] = input.schema
		return input.node.relation(), err
	})
	if err == nil {
		r.query, err = m.Analyzer.Analyze(text, sql.Env{Tables: tables})
	}
	if err != nil {
		return fmt.Errorf("the columns of %s are not known: %s", r.node, err.Error())
	}
	r.schema = r.query.Schema
	return nil
}

// read runs a macro's query. Only seeds have rows here, so it may ask a source for its columns and no more.
func (l *lookUps) read(ctx context.Context, q *sql.Query) iter.Seq2[table.Row, error] {
	sources := q.Tables()
	if len(sources) == 0 {
		if len(q.Refs) > 0 && !wantsNoRows.MatchString(q.Text) {
			l.noteReader(q.Text)
		}
		return l.importer.Scratch.Read(ctx, q)
	}
	return func(yield func(table.Row, error) bool) {
		if !wantsNoRows.MatchString(q.Text) {
			yield(nil, fmt.Errorf("a macro reads the rows of %s, which an import does not have; give the macro its values", sources[0]))
		}
	}
}

var wantsNoRows = regexp.MustCompile(`(?i)\blimit\s+0[\s;]*$`)

// sender is in the comment that dbt puts before a query.
var sender = regexp.MustCompile(`"node_id": "([^"]+)"`)

// noteReader tells of a node whose SQL depends on the rows that a query has read.
func (l *lookUps) noteReader(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	m, what := l.importer, "a model"
	if found := sender.FindStringSubmatch(text); found != nil && m.manifest.node(found[1]) != nil {
		what = m.manifest.node(found[1]).String()
	}
	remark := Remark{what, "a macro has written its SQL from the seeds' present rows; import again when those change"}
	if !slices.Contains(m.report.Notes, remark) {
		m.report.Notes = append(m.report.Notes, remark)
	}
}
