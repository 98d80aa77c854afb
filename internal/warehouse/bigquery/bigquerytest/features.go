package bigquerytest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"

	api "google.golang.org/api/bigquery/v2"

	"example.com/sluice/internal/model"
)

// The emulator forgets policy tags, grants, ranges and default expirations, and enforces few rules. The proxies keep
// those for it, and refuse what BigQuery's documentation says that BigQuery does.

// Account is whom the proxy calls the emulator as.
const Account = "serviceAccount:sluice@test.iam.gserviceaccount.com"

// Extras is what the proxies keep of a table.
type Extras struct {
	// Tags has the policy tag of each column that has one. The account may read those that are not Masked.
	Tags   map[string]string
	Masked bool
	Grants []*api.Binding
	Ranges *api.RangePartitioning
	// Bytes, unless 0, stands for its size.
	Bytes int64
}

// extras holds an *Extras for each "dataset.table", and datasets an *api.Dataset for each that has defaults or a location.
var extras, datasets sync.Map

// Extras returns those of a table, for a test to read or change while Sluice is not using it.
func (p *Proxy) Extras(dataset, name string) *Extras { return extrasOf(p.DatasetPrefix+dataset, name) }

func extrasOf(dataset, name string) *Extras {
	found, _ := extras.LoadOrStore(dataset+"."+name, &Extras{Tags: map[string]string{}})
	return found.(*Extras)
}

var (
	datasetPath = regexp.MustCompile(`/datasets(?:/(\w+))?$`)
	tablePath   = regexp.MustCompile(`/datasets/(\w+)/tables(?:/([^/:]+))?(.*)$`)
)

// serve forwards a request that starts no job.
func (p *Proxy) serve(r *http.Request, body []byte) *httptest.ResponseRecorder {
	forward := func() *httptest.ResponseRecorder { return p.forward(r.Method, r.URL.RequestURI(), body) }
	if found := datasetPath.FindStringSubmatch(r.URL.Path); found != nil && found[1] != "" && r.Method == http.MethodGet {
		return amend(forward(), func(d *api.Dataset) {
			if kept, ok := datasets.Load(found[1]); ok {
				d.DefaultTableExpirationMs, d.Location = kept.(*api.Dataset).DefaultTableExpirationMs, kept.(*api.Dataset).Location
			}
		})
	}
	found := tablePath.FindStringSubmatch(r.URL.Path)
	if found == nil {
		return forward()
	}
	dataset, name, reply := found[1], found[2], httptest.NewRecorder()
	switch x := extrasOf(dataset, name); r.Method + found[3] {
	case "POST:getIamPolicy":
		writeJSON(reply, api.Policy{Bindings: x.Grants})
	case "POST:setIamPolicy":
		x.Grants = decode[api.SetIamPolicyRequest](body).Policy.Bindings
		writeJSON(reply, api.Policy{Bindings: x.Grants})
	case "GET/data":
		masked := x.Masked && slices.ContainsFunc(strings.Split(r.URL.Query().Get("selectedFields"), ","), func(c string) bool { return x.Tags[c] != "" })
		if policies := p.policies(dataset, name); masked || len(policies) > 0 && !slices.ContainsFunc(policies, showsAll) {
			fail(reply, http.StatusForbidden, "accessDenied", "Access Denied: Table "+name)
			break
		}
		return forward()
	case "POST", "PATCH":
		t := decode[api.Table](body)
		if err := checkTable(t); err != nil {
			fail(reply, http.StatusBadRequest, "invalid", err.Error())
			break
		}
		if reply = forward(); reply.Code == http.StatusOK {
			p.keep(dataset, name, t)
		}
	case "DELETE":
		p.forget(dataset, name)
		// The emulator keeps a view that the API has made as it does a table.
		if found := decode[api.Table](p.forward(http.MethodGet, r.URL.RequestURI(), nil).Body.Bytes()); found.Type != "VIEW" || found.Labels["sluice_view"] != "" {
			return forward()
		}
		p.direct(http.MethodPost, "queries", api.QueryRequest{Query: "DROP VIEW " + dataset + "." + name}) // the emulator cannot delete one
	case "GET":
		return amend(forward(), x.show)
	default:
		return forward()
	}
	return reply
}

func (p *Proxy) keep(dataset, name string, t *api.Table) {
	if name == "" {
		name = t.TableReference.TableId
		extrasOf(dataset, name).Ranges = t.RangePartitioning
	}
	if x := extrasOf(dataset, name); t.Schema != nil {
		for _, f := range t.Schema.Fields {
			if f.PolicyTags != nil && len(f.PolicyTags.Names) > 0 {
				x.Tags[f.Name] = f.PolicyTags.Names[0]
			}
		}
	}
}

func (x *Extras) show(t *api.Table) {
	if t.RangePartitioning = x.Ranges; x.Bytes != 0 {
		t.NumBytes = x.Bytes
	}
	if t.Type == "CLONE" { // which BigQuery lists as any other
		t.Type = "TABLE"
	}
	for i := 0; t.Schema != nil && i < len(t.Schema.Fields); i++ {
		if tag := x.Tags[t.Schema.Fields[i].Name]; tag != "" {
			t.Schema.Fields[i].PolicyTags = &api.TableFieldSchemaPolicyTags{Names: []string{tag}}
		}
	}
}

func checkTable(t *api.Table) error {
	if t.TableReference != nil && strings.ContainsAny(t.TableReference.TableId, "$./") {
		return fmt.Errorf("invalid table ID %q", t.TableReference.TableId)
	}
	for i := 0; t.Schema != nil && i < len(t.Schema.Fields); i++ {
		if name := t.Schema.Fields[i].Name; !strings.HasPrefix(name, "_sluice_") && model.CheckColumnName(name) != nil {
			return fmt.Errorf("invalid field name %q", name)
		}
	}
	return nil
}

// SetDataset gives a dataset a default expiration of its tables, and a location.
func (p *Proxy) SetDataset(name string, d api.Dataset) { datasets.Store(p.DatasetPrefix+name, &d) }

func policiesPath(dataset, name string) string {
	return fmt.Sprintf("datasets/%s/tables/%s/rowAccessPolicies", dataset, name)
}

func (p *Proxy) policies(dataset, name string) []*api.RowAccessPolicy {
	reply := p.forward(http.MethodGet, p.project()+policiesPath(dataset, name), nil)
	return decode[api.ListRowAccessPoliciesResponse](reply.Body.Bytes()).RowAccessPolicies
}

// Policies spells a table's row access policies as "FILTER to GRANTEES", in order.
func (p *Proxy) Policies(dataset, name string) (all []string) {
	for _, policy := range p.policies(p.DatasetPrefix+dataset, name) {
		all = append(all, policy.FilterPredicate+" to "+strings.Join(policy.Grantees, ", "))
	}
	slices.Sort(all)
	return all
}

// AddPolicy gives a table a row access policy.
func (p *Proxy) AddPolicy(dataset, name, id, filter, grantee string) {
	p.direct(http.MethodPost, policiesPath(p.DatasetPrefix+dataset, name), api.RowAccessPolicy{
		RowAccessPolicyReference: &api.RowAccessPolicyReference{PolicyId: id}, FilterPredicate: filter, Grantees: []string{grantee},
	})
}

func showsAll(p *api.RowAccessPolicy) bool {
	return p.FilterPredicate == "TRUE" && slices.Contains(p.Grantees, Account)
}

// forget drops all that goes with a table.
func (p *Proxy) forget(dataset, name string) {
	extras.Delete(dataset + "." + name)
	for _, policy := range p.policies(dataset, name) {
		p.direct(http.MethodDelete, policiesPath(dataset, name)+"/"+policy.RowAccessPolicyReference.PolicyId+"?force=true", nil)
	}
}

const quotedTable = "`[^`]+`\\.`([^`]+)`\\.`([^`]+)`"

var replacing = regexp.MustCompile("(?m)^(?:CREATE OR REPLACE (?:TABLE|VIEW)|DROP (?:TABLE|VIEW) IF EXISTS) " + quotedTable + "(?: COPY " + quotedTable + ")?")

// replaced does to the protections of the tables that a script has replaced what BigQuery does: a copy has the row access
// policies and policy tags of its source, and nothing else is kept.
func (p *Proxy) replaced(script string) {
	for _, found := range replacing.FindAllStringSubmatch(script, -1) {
		if p.forget(found[1], found[2]); found[3] == "" {
			continue
		}
		from, to := extrasOf(found[3], found[4]), extrasOf(found[1], found[2])
		to.Tags, to.Ranges, to.Bytes = maps.Clone(from.Tags), from.Ranges, from.Bytes
		for _, policy := range p.policies(found[3], found[4]) {
			policy.RowAccessPolicyReference = &api.RowAccessPolicyReference{PolicyId: policy.RowAccessPolicyReference.PolicyId}
			p.direct(http.MethodPost, policiesPath(found[1], found[2]), policy)
		}
	}
}

var copying = regexp.MustCompile("(?m)^CREATE OR REPLACE TABLE (.+) COPY (.+);$")

// forEmulator respells what the emulator lacks. Billed is what the script has billed when it asks.
func forEmulator(script string, billed int64) string {
	script = copying.ReplaceAllString(script, "DROP TABLE IF EXISTS $1; CREATE TABLE $1 CLONE $2;")
	return strings.ReplaceAll(script, "@@script.bytes_billed", fmt.Sprint(billed))
}

func decode[T any](body []byte) *T {
	v := new(T)
	_ = json.Unmarshal(body, v) // what is no such object leaves it empty
	return v
}

func amend[T any](reply *httptest.ResponseRecorder, edit func(*T)) *httptest.ResponseRecorder {
	if reply.Code != http.StatusOK {
		return reply
	}
	v, amended := decode[T](reply.Body.Bytes()), httptest.NewRecorder()
	edit(v)
	writeJSON(amended, v)
	return amended
}
