package operations

import (
	"encoding/base64"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"

	"example.com/sluice/client/sluicev1"
)

var publicRoutes = []string{"GET /healthz", "GET /readyz", "GET /health", "GET /", "GET /console", "GET /console/", "GET /console/x"}

// scopes has the routes that take less than administer, other than the registry's GETs and the console's operations.
var scopes = map[string]string{
	"GET /metrics": "read", "POST /get-online-features": "read features", "GET /v1/topics/x": "read", "POST /v1/topics/x": "publish",
	"POST /v1/control/ping": "publish read features", "POST /v1/control/query": "read", "POST /v1/control/status": "read", "POST /v1/control/runs": "read",
	"POST /v1/control/features": "read features", "POST /v1/control/history": "read", "POST /v1/control/skew": "read", "POST /v1/control/dead-letters": "read",

	"POST /subjects/x": "publish read", "POST /subjects/x/versions": "publish",
	"POST /compatibility/subjects/x/versions": "publish read", "POST /compatibility/subjects/x/versions/x": "publish read",

	"POST /sluice.v1.FeatureService/GetFeatures": "read features", "POST /sluice.v1.MessageService/GetShards": "publish read",
	"POST /sluice.v1.MessageService/GetMessage": "read", "POST /sluice.v1.MessageService/ListMessages": "read",
	"POST /sluice.v1.MessageService/CreateMessage": "publish", "POST /sluice.v1.MessageService/EditMessage": "publish",
	"POST /sluice.v1.MessageService/DeleteMessage": "publish", "POST /sluice.v1.MessageService/BulkDeleteMessages": "publish",
}

var registryGet = regexp.MustCompile(`^GET /(subjects|schemas|config|mode)`)

func scopeOf(route string) string {
	switch {
	case strings.HasPrefix(route, "POST /v1/control/console-"):
		return "read"
	case registryGet.MatchString(route):
		return "publish read"
	}
	return scopes[route]
}

// allRoutes finds the routes in the source and the protocol's files, so that a new one is tested unasked.
func allRoutes(t *testing.T) []string {
	routes := []string{"GET /v1/topics/x", "POST /v1/topics/x", "PUT /config/x", "DELETE /config/x", "GET /mode", "POST /v1/control/console-x", "POST /v1/control/x", "GET /x"}
	pattern, wildcard := regexp.MustCompile(`"((?:GET|POST|PUT|DELETE|PATCH) /[^" ]*)"`), regexp.MustCompile(`\{\w[^}]*\}`)
	operation := regexp.MustCompile(`\bOp\[.*\] *(?:= |\()"([\w-]+)"`)
	for _, dir := range []string{"../../cmd/sluice/internal", "../../internal/control", "../../services"} {
		must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || filepath.Base(path) == "scopes.go" {
				return err
			}
			text, err := os.ReadFile(path)
			for _, found := range pattern.FindAllSubmatch(text, -1) {
				routes = append(routes, strings.TrimSuffix(wildcard.ReplaceAllString(string(found[1]), "x"), "{$}"))
			}
			for _, found := range operation.FindAllSubmatch(text, -1) {
				routes = append(routes, "POST /v1/control/"+string(found[1]))
			}
			return err
		}))
	}
	for _, file := range []protoreflect.FileDescriptor{sluicev1.File_sluice_v1_features_proto, sluicev1.File_sluice_v1_messages_proto} {
		service := file.Services().Get(0)
		for i := range service.Methods().Len() {
			routes = append(routes, "POST /"+string(service.FullName())+"/"+string(service.Methods().Get(i).Name()))
		}
	}
	for route := range scopes {
		if !slices.Contains(routes, route) {
			t.Fatalf("the search for routes missed %s", route)
		}
	}
	routes = slices.DeleteFunc(routes, func(route string) bool { return slices.Contains(publicRoutes, route) })
	return slices.Compact(slices.Sorted(slices.Values(routes)))
}

var methods = []string{"GET", "HEAD", "POST", "PUT", "DELETE", "PATCH", "OPTIONS"}

func TestNoRouteIsLeftOpen(t *testing.T) {
	p := starter(t)
	p.Configure("messages: {partitions: 1}")
	secure(t, p)
	url, h := p.Up().URL(), caller(t, p, "")
	expect := func(status int, route string, headers ...string) {
		t.Helper()
		if got := send(t, h, url, route, headers...); got.status != status || strings.Contains(got.body, secret) {
			t.Errorf("%s with %v: got %d %s, want %d", route, headers, got.status, got.body, status)
		}
	}
	passes := func(route string, headers ...string) {
		t.Helper()
		if got := send(t, h, url, route, headers...); got.status == http.StatusUnauthorized || got.status == http.StatusForbidden {
			t.Errorf("%s with %v: got %d %s", route, headers, got.status, got.body)
		}
	}
	bearer := func(token string) string { return "Authorization: Bearer " + token }
	basic := func(token string) string {
		return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+token))
	}

	routes := allRoutes(t)
	t.Logf("%d routes", len(routes))
	for _, route := range routes {
		_, path, _ := strings.Cut(route, " ")
		for _, method := range methods {
			expect(http.StatusUnauthorized, method+" "+path)
		}
		for _, wrong := range []string{bearer(""), bearer(secret), bearer(adminToken + "x"), basic(""), basic(secret), "Authorization: " + adminToken} {
			expect(http.StatusUnauthorized, route, wrong)
		}
		expect(http.StatusMisdirectedRequest, route, "Sluice-Instance: guess")
		for header, scope := range map[string]string{
			bearer(publishToken): "publish", basic(publishToken): "publish", bearer(readToken): "read", bearer(newReadToken): "read",
			bearer(featuresToken): "features",
		} {
			if strings.Contains(scopeOf(route), scope) {
				passes(route, header)
			} else {
				expect(http.StatusForbidden, route, header)
			}
		}
		passes(route, bearer(adminToken))
	}

	expect(http.StatusUnauthorized, "GET /bigquery/v2/projects")
	expect(http.StatusForbidden, "GET /bigquery/v2/projects", bearer(featuresToken))
	for _, route := range publicRoutes {
		passes(route)
		expect(http.StatusUnauthorized, strings.Replace(route, "GET", "POST", 1))
	}
	// A path that only looks like one with a smaller scope is refused, redirected or not found.
	for _, route := range []string{"GET /console/../metrics", "GET /console/%2e%2e/metrics", "GET /console%2f../metrics", "GET //metrics", "GET /healthz/../metrics"} {
		if got := send(t, h, url, route); strings.Contains(got.body, "sluice_role") {
			t.Errorf("%s gave the metrics", route)
		}
	}
	for _, route := range []string{"POST /v1/control/console-x/../pause", "POST /v1/control/console-x%2f..%2fpause", "POST /v1/control/query/../pause"} {
		expect(http.StatusForbidden, route, bearer(readToken))
	}
}

func TestAPageOfAnotherOriginCanCallNoRoute(t *testing.T) {
	p := starter(t)
	p.Configure("messages: {partitions: 1}\nsecurity: {hosts: Sluice.Example.com}")
	url := p.Up().URL()
	port := url[strings.LastIndex(url, ":"):]
	for _, route := range allRoutes(t) {
		for header, want := range map[string]int{
			"Sec-Fetch-Site: cross-site": 403, "Sec-Fetch-Site: same-site": 403, "Origin: http://127.0.0.1:1": 403, "Origin: null": 403,
			"Host: rebound.example.com" + port: 421, "Host: localhost.example.com": 421, "Host: printer.local": 421,
		} {
			if got := send(t, plain, url, route, header); got.status != want {
				t.Errorf("%s with %s: got %d, want %d", route, header, got.status, want)
			}
		}
	}
	for _, route := range append(allRoutes(t), publicRoutes...) {
		got := send(t, plain, url, route, "Sec-Fetch-Site: cross-site")
		if got.header.Get("X-Frame-Options") != "DENY" || got.header.Get("Access-Control-Allow-Origin") != "" {
			t.Errorf("%s lets another page use its reply: %v", route, got.header)
		}
	}
	for _, header := range []string{"Sec-Fetch-Site: same-origin", "Sec-Fetch-Site: none", "Origin: " + url, "Host: localhost" + port, "Host: sluice.example.com"} {
		if got := send(t, plain, url, "POST /v1/control/ping", header); got.status != http.StatusOK {
			t.Errorf("with %s: got %d %s", header, got.status, got.body)
		}
	}
}
