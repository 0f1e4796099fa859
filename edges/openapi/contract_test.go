package openapi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"

	. "github.com/parley/parley/testkit"
)

// contract holds requests and replies to the served document.
type contract struct {
	t      *testing.T
	routes chi.Routes
	doc    gjson.Result
	// operations are by "METHOD /pattern", and seen by that and a status.
	operations map[string]gjson.Result
	seen       map[string]bool
}

func contractOf(t *testing.T, s *Server) *contract {
	c := &contract{t: t, routes: s.App.Routes(), operations: map[string]gjson.Result{}, seen: map[string]bool{}}
	c.doc = gjson.Parse(s.Anonymous().Do(http.MethodGet, "/openapi.json", nil).Want(200).Body)
	for path, item := range c.doc.Get("paths").Map() {
		for method, operation := range item.Map() {
			if method != "parameters" {
				c.operations[strings.ToUpper(method)+" "+path] = operation
			}
		}
	}
	return c
}

// conforms checks JSON against a schema, in which an object may have only the listed properties.
func (c *contract) conforms(what string, schema gjson.Result, text string) {
	c.t.Helper()
	var (
		root  jsonschema.Schema
		value any
	)
	whole := fmt.Sprintf(`{"allOf":[%s],"$defs":%s}`, schema.Raw, c.doc.Get("components.schemas").Raw)
	strict := strings.NewReplacer("#/components/schemas/", "#/$defs/", `"properties":{`, `"additionalProperties":false,"properties":{`).Replace(whole)
	if err := json.Unmarshal([]byte(strict), &root); err != nil {
		c.t.Fatalf("%s has no valid schema in api.yaml: %v", what, err)
	}
	resolved, err := root.Resolve(nil)
	if err == nil {
		err = json.Unmarshal([]byte(text), &value)
	}
	if err == nil {
		err = resolved.Validate(value)
	}
	if err != nil {
		c.t.Errorf("%s differs from api.yaml, which must list each field (as `name?` if it can be absent):\n%v\n%.1500s", what, err, text)
	}
}

// call makes a request that must get the status, and checks both against the document.
func (c *contract) call(client *Client, status int, method, target string, body any) *Reply {
	c.t.Helper()
	address, _ := url.Parse(target)
	name := method + " " + c.routes.Find(chi.NewRouteContext(), method, address.Path)
	operation := c.operations[name]
	for key := range address.Query() {
		if !strings.Contains(operation.Get("parameters").Raw, "/"+key+`"`) {
			c.t.Errorf("add %s to the `with` of %s in api.yaml", key, name)
		}
	}
	if sent, _ := json.Marshal(body); body != nil {
		c.conforms("the request of "+name, operation.Get("requestBody.content.application/json.schema"), string(sent))
	}
	reply := client.Do(method, target, body).Want(status)
	key := strconv.Itoa(status)
	if status >= 400 {
		key = "default"
	}
	c.seen[name+" "+key] = true
	c.check(name, operation.Get("responses."+key), reply)
	return reply
}

func (c *contract) check(name string, response gjson.Result, reply *Reply) {
	c.t.Helper()
	for header := range response.Get("headers").Map() {
		if reply.Header.Get(header) == "" {
			c.t.Errorf("%s lacks the header %s that api.yaml lists", name, header)
		}
	}
	media, _, _ := strings.Cut(reply.Header.Get("Content-Type"), ";")
	switch schema := response.Get("content." + media + ".schema"); {
	case !response.Exists() || reply.Body != "" && !schema.Exists():
		c.t.Errorf("add the response %d with content %q to %s in api.yaml", reply.Status, media, name)
	case media == "application/json":
		c.conforms("the reply of "+name, schema, reply.Body)
	case strings.HasSuffix(schema.Get("$ref").Str, "/Events"):
		for _, frame := range strings.Split(reply.Body, "event: ")[1:] {
			event, rest, _ := strings.Cut(frame, "\ndata: ")
			data, _, _ := strings.Cut(rest, "\n")
			c.conforms("an event of "+name, schema, fmt.Sprintf("{%q:%s}", event, data))
		}
	}
}

// pages are routes that are not part of the API.
var pages = []string{"/", "/console", "/console/*"}

func TestEveryRouteIsDescribedAndNoOther(t *testing.T) {
	t.Parallel()
	s := Start(t)
	c, served := contractOf(t, s), map[string]bool{}
	_ = chi.Walk(c.routes, func(method, pattern string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		name := method + " " + strings.TrimSuffix(pattern, "/")
		if served[name] = true; !c.operations[name].Exists() && !slices.Contains(pages, pattern) {
			t.Errorf("add this under paths in edges/openapi/api.yaml, and a call to it in tour_test.go:\n  %s:\n    %s: {operationId: …, summary: …, tags: […], data: {fields: {…}}}",
				pattern, strings.ToLower(method))
		}
		return nil
	})
	ids := map[string]bool{"": true}
	for name, operation := range c.operations {
		id := operation.Get("operationId").Str
		if !served[name] || ids[id] {
			t.Errorf("%s in api.yaml needs a route, and an operationId of its own", name)
		}
		ids[id] = true
		method, pattern, _ := strings.Cut(name, " ")
		refused := s.Anonymous().Do(method, strings.NewReplacer("{", "", "}", "").Replace(pattern), nil).Status == http.StatusUnauthorized
		if public := operation.Get("security").Exists(); public == refused {
			t.Errorf("%s must have `security: []` in api.yaml if and only if it needs no token", name)
		}
	}
	for _, reference := range strings.Split(c.doc.Raw, `"$ref":"#/`)[1:] {
		if target, _, _ := strings.Cut(reference, `"`); !c.doc.Get(strings.ReplaceAll(target, "/", ".")).Exists() {
			t.Errorf("api.yaml refers to %s, which it does not define", target)
		}
	}
}

func TestTheDocumentIsValidOpenAPI(t *testing.T) {
	t.Parallel()
	validator, s := NeedPackage(t, ".bin/validate-api"), Start(t)
	client, file := s.Anonymous(), filepath.Join(s.Dir, "openapi.json")
	if err := os.WriteFile(file, []byte(client.Do(http.MethodGet, "/openapi.json", nil).Body), 0o600); err != nil {
		t.Fatal(err)
	}
	Contains(t, "the verdict", client.Script(nil, "", validator, file), `"valid": true`)
}
