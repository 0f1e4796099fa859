package command

import (
	"strings"
	"testing"
)

func TestSchemasOfEveryDraftCheckInput(t *testing.T) {
	const tuple = `"properties":{"a":{"items":[{"type":"integer"}],"additionalItems":false}}}`
	for name, c := range map[string]struct{ schema, good, bad string }{
		"draft 3":       {`{"$schema":"http://json-schema.org/draft-03/schema#","properties":{"a":{"required":true}}}`, `{"a":1}`, `{}`},
		"draft 4":       {`{"$schema":"http://json-schema.org/draft-04/schema#","properties":{"a":{"minimum":1,"exclusiveMinimum":true}}}`, `{"a":2}`, `{"a":1}`},
		"draft 6":       {`{"$schema":"http://json-schema.org/draft-06/schema#",` + tuple, `{"a":[1]}`, `{"a":[1,2]}`},
		"draft 7, no #": {`{"$schema":"http://json-schema.org/draft-07/schema","properties":{"a":{"$ref":"#/definitions/n"}},"definitions":{"n":{"type":"integer"}}}`, `{"a":1}`, `{"a":""}`},
		"2019-09":       {`{"$schema":"https://json-schema.org/draft/2019-09/schema",` + tuple, `{"a":[1]}`, `{"a":[1,2]}`},
		"2020-12":       {`{"$schema":"https://json-schema.org/draft/2020-12/schema","properties":{"a":{"prefixItems":[{"type":"integer"}]}}}`, `{"a":[1]}`, `{"a":[""]}`},
		"no draft":      {`{` + tuple, `{"a":[1]}`, `{"a":[""]}`},
		"a tree":        {`{"properties":{"child":{"$ref":"#"},"n":{"type":"integer"}}}`, `{"child":{"n":1}}`, `{"child":{"n":""}}`},
		"a look-ahead":  {`{"properties":{"a":{"type":"string","pattern":"^(?!\\.).+@"}}}`, `{"a":"a@b"}`, `{"a":1}`},
		"keyword names": {`{"properties":{"required":{"type":"boolean"},"pattern":{"pattern":"^x"}}}`, `{"required":true,"pattern":"x"}`, `{"pattern":"y"}`},
	} {
		schema, err := CompileForeignSchema([]byte(c.schema))
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		tool := &Known{schema: schema}
		if good, bad := tool.Validate([]byte(c.good)), tool.Validate([]byte(c.bad)); good != nil || bad == nil {
			t.Errorf("%s: the good input gave %v, and the bad one %v", name, good, bad)
		}
	}
}

func TestSchemasThatCannotBeEnforcedAreRefused(t *testing.T) {
	for schema, cause := range map[string]string{
		`{"$ref":"#"}`: "back to itself",
		`{"properties":{"a":{"anyOf":[{"$ref":"#/properties/a/anyOf/0"}]}}}`: "back to itself",
		`{"properties":{"a":{"pattern":"^(?!x)"}}}`:                          "pattern",
		`{"$anchor":"a","allOf":[{"$ref":"#a"}]}`:                            "back to itself",
		`{"$id":"urn:a","not":{"$ref":"urn:a"}}`:                             "back to itself",
		`[]`:                                                                 "must be an object",
	} {
		if _, err := CompileSchema([]byte(schema)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s gave %v, want %q", schema, err, cause)
		}
	}
}
