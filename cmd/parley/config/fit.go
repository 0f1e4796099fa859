package config

import (
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
)

// fit reads a scalar as the type of its key says, not as YAML guesses: a secret
// of 0123 stays 0123. It reports values of the wrong shape in a user's words.
func (p place) fit(t reflect.Type) ast.Node {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	custom := reflect.PointerTo(t).Implements(reflect.TypeFor[yaml.BytesUnmarshaler]()) ||
		reflect.PointerTo(t).Implements(reflect.TypeFor[yaml.InterfaceUnmarshaler]())
	if custom || t.Kind() == reflect.Interface {
		return p.node
	}
	switch node := p.node.(type) {
	case *ast.AnchorNode:
		if node.Value.Type() == ast.NullType {
			p.fail("is empty; quote a value that begins with &")
		}
		p.node = node.Value
		node.Value = p.fit(t)
		return node
	case *ast.MappingNode:
		if t.Kind() == reflect.Struct || t.Kind() == reflect.Map {
			p.fitPairs(node, t)
			return node
		}
	case *ast.SequenceNode:
		if t.Kind() == reflect.Slice {
			for i := range node.Values {
				node.Values[i] = p.item(i).fit(t.Elem())
			}
			return node
		}
	case *ast.TagNode:
		if !strings.HasPrefix(node.Start.Value, "!!") {
			p.fail("has a YAML tag; quote a value that begins with !")
		}
		return node
	case *ast.StringNode:
		return p.fitScalar(node.Value, t)
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.InfinityNode, *ast.NanNode:
		return p.fitScalar(node.GetToken().Value, t)
	default:
		return node
	}
	p.fail("must be %s", shapeOf(t))
	return p.node
}

func (p place) fitPairs(mapping *ast.MappingNode, t reflect.Type) {
	for _, pair := range mapping.Values {
		if pair.Key.IsMergeKey() {
			merged := []ast.Node{pair.Value}
			if list, ok := pair.Value.(*ast.SequenceNode); ok {
				merged = list.Values
			}
			for _, p.node = range merged {
				p.fit(t) // a mapping is fitted in place
			}
			continue
		}
		key := pair.Key.GetToken()
		at := place{file: p.file, node: pair.Value, path: strings.TrimPrefix(p.path+"."+key.Value, "."), line: key.Position.Line}
		if t.Kind() == reflect.Map {
			pair.Key, pair.Value = ast.String(key), at.fit(t.Elem())
		} else if field := fieldFor(t, key.Value); field != nil {
			pair.Value = at.fit(field)
		}
	}
}

func fieldFor(t reflect.Type, key string) reflect.Type {
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if name == key {
			return field.Type
		}
		if options == "inline" && field.Type.Kind() == reflect.Struct {
			if inner := fieldFor(field.Type, key); inner != nil {
				return inner
			}
		}
	}
	return nil
}

func (p place) fitScalar(text string, t reflect.Type) ast.Node {
	token := *p.node.GetToken()
	token.Value = text
	var err error
	switch kind := t.Kind(); {
	case kind == reflect.String:
	case t == reflect.TypeFor[time.Duration]():
		_, err = time.ParseDuration(text)
	case kind == reflect.Bool:
		if _, err = strconv.ParseBool(text); err == nil {
			return ast.Bool(&token)
		}
	case kind == reflect.Int || kind == reflect.Int64:
		token.Value = strings.ReplaceAll(text, "_", "")
		_, err = strconv.ParseUint(token.Value, 10, 63)
	case kind == reflect.Float64:
		_, err = strconv.ParseFloat(text, 64)
	default:
		err = strconv.ErrSyntax
	}
	if err != nil {
		p.fail("must be %s", shapeOf(t))
	}
	return ast.String(&token)
}

func shapeOf(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Duration]():
		return "a length of time, such as 30s, 15m or 24h"
	case kind == reflect.String:
		return "text; quote it if it begins with { or ["
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Float64:
		return "a number"
	case kind == reflect.Slice:
		return "a list, such as [a, b]"
	case kind == reflect.Struct || kind == reflect.Map:
		return "keys with values, each with a space after its colon"
	default:
		return "a whole number, and not negative"
	}
}
