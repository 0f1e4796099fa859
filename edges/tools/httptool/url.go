package httptool

import (
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var placeholder = regexp.MustCompile(`\{[^{}]+\}`)

// expand fills a URL's {field}s from the input. With inQuery, the other fields join the query.
func expand(template string, input json.RawMessage, inQuery bool) (string, error) {
	var (
		fields = gjson.ParseBytes(input).Map()
		used   = map[string]bool{}
		err    error
	)
	fill := func(part string, escape func(string) string, inPath bool) string {
		return placeholder.ReplaceAllStringFunc(part, func(match string) string {
			name := match[1 : len(match)-1]
			value := fields[name]
			used[name] = true
			text := textOf(value)
			switch {
			case value.Type == gjson.Null:
				err = fmt.Errorf("the input needs the field %q", name)
			case inPath && (text == "" || climbs(text)):
				// Escaping is not enough: some servers decode a path before they resolve it.
				err = fmt.Errorf("the field %q cannot be empty, \".\" or \"..\"", name)
			}
			return escape(text)
		})
	}
	path, query, _ := strings.Cut(template, "?")
	path, query = fill(path, url.PathEscape, true), fill(query, url.QueryEscape, false)
	if inQuery {
		fixed, _ := url.ParseQuery(query)
		rest := url.Values{}
		for name, value := range fields {
			// The model cannot override a parameter that the operator wrote.
			if !used[name] && !fixed.Has(name) {
				for _, item := range value.Array() {
					rest.Add(name, textOf(item))
				}
			}
		}
		query = strings.Trim(query+"&"+rest.Encode(), "&")
	}
	return strings.TrimSuffix(path+"?"+query, "?"), err
}

func textOf(value gjson.Result) string {
	if value.Type == gjson.String {
		return value.Str
	}
	return value.Raw
}

func climbs(text string) bool {
	segments := strings.FieldsFunc(text, func(r rune) bool { return r == '/' || r == '\\' })
	return slices.Contains(segments, ".") || slices.Contains(segments, "..")
}
