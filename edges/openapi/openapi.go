// Package openapi serves api.yaml as an OpenAPI 3.1 document. That file explains its short forms.
package openapi

import (
	_ "embed"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-chi/chi/v5"
	"github.com/goccy/go-yaml"

	"github.com/parley/parley/edges/api"
)

//go:embed api.yaml
var source []byte

type object = map[string]any

// Mount adds the route to a router that needs no token.
func Mount(router chi.Router, core *api.Core, version string) {
	document := sync.OnceValues(func() ([]byte, error) { return build(version) })
	router.Get("/openapi.json", core.Handle(func(w http.ResponseWriter, _ *http.Request) error {
		body, err := document()
		if err == nil {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(body) // fails only if the client has left
		}
		return err
	}))
}

func build(version string) ([]byte, error) {
	// By way of JSON, each use of an anchor becomes a copy that can be changed.
	text, err := yaml.YAMLToJSON(source)
	if err != nil {
		return nil, err
	}
	var doc object
	if err := json.Unmarshal(text, &doc); err != nil {
		return nil, err
	}
	doc["openapi"], child(doc, "info")["version"] = "3.1.0", version
	components := child(doc, "components")
	for name, parameter := range child(components, "parameters") {
		parameter.(object)["name"] = name
	}
	for path, item := range child(doc, "paths") {
		writePath(path, item.(object))
	}
	writeSchemas(doc)
	for name, short := range child(components, "schemas") {
		child(components, "schemas")[name] = schemaOf(short)
	}
	return json.Marshal(doc)
}

// child returns the object under a key, which it adds if need be.
func child(parent object, key string) object {
	if parent[key] == nil {
		parent[key] = object{}
	}
	return parent[key].(object)
}

// take removes a short form and returns it, or nil.
func take(parent object, key string) any {
	defer delete(parent, key)
	return parent[key]
}

var placeholder = regexp.MustCompile(`\{(\w+)\}`)

func writePath(path string, item object) {
	parameters, _ := take(item, "parameters").([]any)
	for _, operation := range item {
		writeOperation(operation.(object))
	}
	if parameters == nil {
		for _, match := range placeholder.FindAllStringSubmatch(path, -1) {
			schema := "string"
			if match[1] == "id" { // a conversation's
				schema = "Id"
			}
			parameters = append(parameters, object{"name": match[1], "in": "path", "required": true, "schema": schema})
		}
	}
	if parameters != nil {
		item["parameters"] = parameters
	}
}

func writeOperation(operation object) {
	names, _ := take(operation, "with").([]any)
	if operation["security"] == nil {
		names = append(names, "X-On-Behalf-Of")
	}
	parameters := make([]any, len(names))
	for i, name := range names {
		parameters[i] = object{"$ref": "#/components/parameters/" + name.(string)}
	}
	operation["parameters"] = parameters
	if body := take(operation, "body"); body != nil {
		operation["requestBody"] = object{"required": true, "content": jsonContent(body)}
	}
	responses := child(operation, "responses")
	if data := take(operation, "data"); data != nil {
		responses["200"] = object{"description": "A success.", "data": data}
	}
	for _, response := range responses {
		if data := take(response.(object), "data"); data != nil {
			response.(object)["content"] = jsonContent(object{"fields": object{"code": object{"type": "string", "const": "0"}, "message": "string", "data": data}})
		}
	}
	responses["default"] = object{"description": "A failure, with a true HTTP status.", "content": jsonContent("Failure")}
}

func jsonContent(schema any) object { return object{"application/json": object{"schema": schema}} }

// writeSchemas writes out every value under a key "schema".
func writeSchemas(node any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			writeSchemas(item)
		}
	case object:
		for key, value := range node {
			if key == "schema" {
				node[key] = schemaOf(value)
			} else {
				writeSchemas(value)
			}
		}
	}
}

func schemaOf(short any) object {
	schema, ok := short.(object)
	if !ok {
		return named(short.(string))
	}
	if item := take(schema, "page"); item != nil {
		schema["fields"] = object{"items": object{"type": "array", "items": item}, "total": "integer", "page": "integer", "size": "integer"}
	}
	if items := schema["items"]; items != nil {
		schema["items"] = schemaOf(items)
	}
	if fields, ok := take(schema, "fields").(object); ok {
		var required []string
		for key, field := range fields {
			name, optional := strings.CutSuffix(key, "?")
			if child(schema, "properties")[name] = schemaOf(field); !optional {
				required = append(required, name)
			}
		}
		if slices.Sort(required); required != nil {
			schema["required"] = required
		}
		if schema["type"] == nil {
			schema["type"] = "object"
		}
	}
	return schema
}

func named(name string) object {
	if base, ok := strings.CutSuffix(name, "|null"); ok {
		return object{"anyOf": []any{named(base), object{"type": "null"}}}
	}
	if base, ok := strings.CutSuffix(name, "[]"); ok {
		return object{"type": "array", "items": named(base)}
	}
	switch name {
	case "any":
		return object{}
	case "time":
		return object{"type": "string", "format": "date-time"}
	case "object": // without the keyword, some generators allow no properties
		return object{"type": name, "additionalProperties": true}
	case "string", "integer", "number", "boolean":
		return object{"type": name}
	default:
		return object{"$ref": "#/components/schemas/" + name}
	}
}
