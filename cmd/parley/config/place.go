package config

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"golang.org/x/net/http/httpguts"

	"github.com/parley/parley/actors/chat"
)

// A place is a key in the file, or where that key is missing. Faults are reported at places.
type place struct {
	file *file
	node ast.Node
	path string
	line int
}

func (p place) in(key string) place {
	child := place{file: p.file, path: strings.TrimPrefix(p.path+"."+key, "."), line: p.line}
	if mapping, ok := p.node.(ast.MapNode); ok {
		for pairs := mapping.MapRange(); pairs.Next(); {
			if token := pairs.Key().GetToken(); token.Value == key {
				child.node, child.line = pairs.Value(), token.Position.Line
			}
		}
	}
	return child
}

func (p place) item(i int) place {
	child := place{file: p.file, path: fmt.Sprintf("%s[%d]", p.path, i), line: p.line}
	if list, ok := p.node.(*ast.SequenceNode); ok && i < len(list.Values) {
		child.node, child.line = list.Values[i], list.Values[i].GetToken().Position.Line
	}
	return child
}

func (p place) fail(format string, args ...any) {
	p.file.fail(p.line, "%s %s", cmp.Or(p.path, "the file"), fmt.Sprintf(format, args...))
}

func (p place) require(value string) {
	if value == "" {
		p.fail("is required")
	}
}

func (p place) oneOf(value string, allowed ...string) {
	if !slices.Contains(allowed, value) {
		p.fail("must be one of %s, not %q", strings.Join(allowed, ", "), value)
	}
}

func (p place) url(value string) {
	if u, err := url.Parse(value); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		p.fail("must be an http:// or https:// URL")
	}
}

func (p place) secret(value string) {
	if len(value) < minSecretBytes {
		p.fail("must be at least %d bytes, not %d; quote it if it holds a #", minSecretBytes, len(value))
	}
}

func (p place) permission(value string) {
	if !chat.ValidGrant(value) || strings.Contains(value, "*") {
		p.fail("must be a permission of the form <module>.<resource>.<action>")
	}
}

func (p place) grants(grants chat.Grants) {
	for i, grant := range grants {
		if !chat.ValidGrant(grant) {
			p.item(i).fail("must be of the form <module>.<resource>.<action>, where a segment may be *")
		}
	}
}

func (p place) headers(headers map[string]string) {
	for name, value := range headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			p.in(name).fail("is not a valid header; look for a space in its name or a line break in its value")
		}
	}
}
