package command

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

type object = map[string]any

// CompileSchema prepares an operator's JSON Schema, of any draft. It loads nothing from the network.
func CompileSchema(raw json.RawMessage) (*jsonschema.Resolved, error) { return compile(raw, false) }

// CompileForeignSchema is CompileSchema for a schema that the operator cannot mend. A pattern
// that Go cannot compile, such as the look-ahead in zod's e-mail address, is left for the tool to check.
func CompileForeignSchema(raw json.RawMessage) (*jsonschema.Resolved, error) {
	return compile(raw, true)
}

// compile rewrites a schema to one of the two drafts that the validator knows: 7 and 2020-12.
func compile(raw json.RawMessage, foreign bool) (*jsonschema.Resolved, error) {
	var root object
	if json.Unmarshal(raw, &root) != nil || root == nil {
		return nil, errors.New("not a JSON Schema: it must be an object")
	}
	draft, _ := root["$schema"].(string)
	old := strings.Contains(draft, "/draft-0")
	delete(root, "$schema")
	if old {
		root["$schema"] = "http://json-schema.org/draft-07/schema#"
	}
	all := descendants(root, nil)
	for _, node := range all {
		toDraft7(node)
		if !old {
			toDraft2020(node)
		}
		if foreign {
			dropAlienPatterns(node)
		}
	}
	if slices.ContainsFunc(all, references{all, map[string]bool{}}.loop) {
		return nil, errors.New("a $ref leads back to itself, so no input could be checked")
	}
	var schema jsonschema.Schema
	rewritten, _ := json.Marshal(root) // it was just decoded
	if err := json.Unmarshal(rewritten, &schema); err != nil {
		return nil, fmt.Errorf("not a JSON Schema: %w", err)
	}
	return schema.Resolve(nil)
}

// The keywords that hold schemas: for the same value, and for its parts. True marks those that hold them by name.
var (
	inPlace = map[string]bool{
		"allOf": false, "anyOf": false, "oneOf": false, "not": false, "if": false, "then": false, "else": false,
		"dependencies": true, "dependentSchemas": true,
	}
	nested = map[string]bool{
		"items": false, "prefixItems": false, "additionalItems": false, "unevaluatedItems": false, "contains": false,
		"additionalProperties": false, "unevaluatedProperties": false, "propertyNames": false,
		"properties": true, "patternProperties": true, "definitions": true, "$defs": true,
	}
)

func children(node object, keywords map[string]bool) (found []object) {
	for keyword, byName := range keywords {
		values := []any{node[keyword]}
		if list, ok := node[keyword].([]any); ok {
			values = list
		} else if named, ok := node[keyword].(object); ok && byName {
			values = slices.Collect(maps.Values(named))
		}
		for _, value := range values {
			if child, ok := value.(object); ok {
				found = append(found, child)
			}
		}
	}
	return found
}

func descendants(node object, found []object) []object {
	found = append(found, node)
	for _, child := range append(children(node, inPlace), children(node, nested)...) {
		found = descendants(child, found)
	}
	return found
}

// toDraft7 rewrites the keywords that drafts 3 and 4 wrote as booleans.
func toDraft7(node object) {
	for keyword, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if exclusive, ok := node[keyword].(bool); ok {
			if delete(node, keyword); exclusive {
				rename(node, bound, keyword)
			}
		}
	}
	if _, ok := node["required"].(bool); ok {
		delete(node, "required")
	}
	properties, _ := node["properties"].(object)
	for name, value := range properties {
		if property, _ := value.(object); property["required"] == true {
			required, _ := node["required"].([]any)
			node["required"] = append(required, name)
		}
	}
}

// toDraft2020 rewrites the keywords of draft 2019-09, and of older schemas that name no draft.
func toDraft2020(node object) {
	delete(node, "$vocabulary")
	rename(node, "$recursiveRef", "$ref")
	if _, tuple := node["items"].([]any); tuple {
		rename(node, "items", "prefixItems")
		rename(node, "additionalItems", "items")
	}
}

func rename(node object, from, to string) {
	if value, ok := node[from]; ok {
		node[to] = value
		delete(node, from)
	}
}

func dropAlienPatterns(node object) {
	alien := func(pattern string) bool {
		_, err := regexp.Compile(pattern)
		return err != nil
	}
	if pattern, ok := node["pattern"].(string); ok && alien(pattern) {
		delete(node, "pattern")
	}
	patterns, _ := node["patternProperties"].(object)
	for pattern := range patterns {
		if alien(pattern) {
			delete(patterns, pattern)
			delete(node, "additionalProperties") // it would refuse the names that the pattern allowed
		}
	}
}

// references finds the $refs that would overflow the validator's stack.
type references struct {
	all     []object        // the root first
	cleared map[string]bool // false while a reference is being followed
}

// loop reports whether checking a value against node comes back to a reference with that same value.
func (r references) loop(node object) bool {
	for _, keyword := range []string{"$ref", "$dynamicRef"} {
		if ref, ok := node[keyword].(string); ok && !r.cleared[ref] {
			if _, following := r.cleared[ref]; following {
				return true
			}
			if r.cleared[ref] = false; slices.ContainsFunc(r.targets(ref), r.loop) {
				return true
			}
			r.cleared[ref] = true
		}
	}
	return slices.ContainsFunc(children(node, inPlace), r.loop)
}

// targets returns each schema that a reference may mean, by pointer, anchor or id.
func (r references) targets(ref string) (found []object) {
	base, fragment, _ := strings.Cut(ref, "#")
	fragment, _ = url.PathUnescape(fragment)
	anchored := fragment != "" && fragment[0] != '/'
	for i, node := range r.all {
		id, _ := node["$id"].(string)
		switch {
		case anchored && (node["$anchor"] == fragment || node["$dynamicAnchor"] == fragment || id == "#"+fragment):
			found = append(found, node)
		case !anchored && (base == "" && i == 0 || base != "" && path.Base(id) == path.Base(base)):
			found = append(found, pointedAt(node, fragment))
		}
	}
	return found
}

// pointedAt follows a JSON pointer such as "/$defs/order".
func pointedAt(root object, pointer string) object {
	var at any = root
	for _, step := range strings.Split(pointer, "/")[1:] {
		list, _ := at.([]any)
		named, _ := at.(object)
		at = named[strings.NewReplacer("~1", "/", "~0", "~").Replace(step)]
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list) {
			at = list[i]
		}
	}
	node, _ := at.(object)
	return node
}
