package config

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

const secret = "0123456789abcdef0123456789abcdef"

const sample = `auth:
  secret: ` + secret + `
models:
  main:
    model: gpt-5
agents:
  analyst:
    instructions: |
      你好
      two lines
`

func parsed(t *testing.T, text string) *Config {
	t.Helper()
	c, err := Parse(filepath.Join("etc", "parley.yaml"), []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestTheFileAsPeopleSaveIt(t *testing.T) {
	want := parsed(t, sample)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for name, text := range map[string]string{
		"CRLF": strings.ReplaceAll(sample, "\n", "\r\n"), "BOM": "\uFEFF" + sample, "UTF-16": utf16,
		"document marker": "# comment\n---\n" + sample, "trailing spaces": strings.ReplaceAll(sample, ":\n", ":  \n"),
		"empty sections": sample + "tools:\nlimits:\nusers:\n", "tab after a colon": strings.Replace(sample, "model: ", "model:\t", 1),
	} {
		if got := parsed(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
	if want.Database != filepath.Join("etc", "parley.db") || want.DefaultAgent != "analyst" {
		t.Errorf("defaults: %+v", want)
	}
}

func TestValuesAreTakenAsWritten(t *testing.T) {
	t.Setenv("ODD", "a: b # ${NOT_AGAIN}\n- $c")
	t.Setenv("TURNS", "7")
	for written, want := range map[string]string{
		"${ODD}": "a: b # ${NOT_AGAIN}\n- $c", "pa$$word$HOME": "pa$$word$HOME", "a#b": "a#b", `"a #b"`: "a #b", "$${KEPT}": "${KEPT}",
		"$${A:-b}": "${A:-b}", "0123": "0123", "1.10": "1.10", "1e3": "1e3", "12345678901234567890123": "12345678901234567890123", "TRUE": "TRUE",
	} {
		c := parsed(t, strings.Replace(sample, "gpt-5", written, 1)+"limits:\n  user_turns: ${TURNS}\n  turn_time: 90s\n")
		if got := c.Models["main"].Model; got != want || c.Limits.UserTurns != 7 || c.Limits.TurnTime != 90*time.Second || c.Limits.QueuedTurns != 64 {
			t.Errorf("%s became %q, with limits %+v", written, got, c.Limits)
		}
	}
}

func TestFaultsNameTheirLineAndCause(t *testing.T) {
	const tool = "tools:\n  t:\n    url: http://crm.example.com/x\n    permission: a.b.c\n"
	for text, want := range map[string]string{
		sample + "listn: :80\n":                                      `:11: unknown field "listn"`,
		sample + "    modl: main\n":                                  `:11: unknown field "modl"`,
		sample + "    model: other\n":                                `:11: agents.analyst.model must be one of main`,
		sample + "\tmodel: main\n":                                   `:11: indent with spaces`,
		sample + "    name: caf\xe9\n":                               `:11: the text is not UTF-8`,
		strings.Replace(sample, "5\n", "5\n    api_key:x\n", 1):      `:6: expected a key, a colon and a space`,
		sample + "users: {ada: {name: ${HOME}}}\n":                   `quote a value that holds ${NAME}`,
		strings.Replace(sample, secret, "${KEY:-"+secret+"}", 1):     `:2: only ${NAME} reads`,
		strings.Replace(sample, "gpt-5", "&"+secret, 1):              `:5: models.main.model is empty; quote`,
		strings.Replace(sample, secret, "!"+secret, 1):               `:2: auth.secret has a YAML tag; quote`,
		sample + "database: ${NOT_SET_ANYWHERE}\n":                   `:11: the environment variable NOT_SET_ANYWHERE is not set`,
		sample + "auth: {}\n":                                        `:11: `,
		sample + "    tools: [custmr.*]\n":                           `:11: agents.analyst.tools[0] is "custmr.*"`,
		sample + "    history_messages: -1\n":                        `:11: agents.analyst.history_messages must be a whole number, and not negative`,
		sample + "    <<: {history_messages: -1}\n":                  `:11: agents.analyst.history_messages must be a whole number, and not negative`,
		sample + "  second: {}\n":                                    `default_agent is required`,
		sample + "limits:\n  queued_turns: 0\n":                      `:12: limits.queued_turns must be above zero`,
		sample + "limits:\n  queued_turns: many\n":                   `:12: limits.queued_turns must be a whole number`,
		sample + "limits:\n  turn_time: 900\n":                       `:12: limits.turn_time must be a length of time`,
		sample + "limits:\n  turn_time: soon\n":                      `:12: limits.turn_time must be a length of time`,
		sample + "users:\n  ada: {roles: [none]}\n":                  `:12: users.ada.roles[0] is "none"`,
		sample + "roles:\n  sales: [crm.*]\n":                        `:12: roles.sales[0] must be of the form`,
		sample + "tools:\n  t: {url: http://a.example}\n":            `:12: tools.t.permission must be`,
		sample + tool + "    risk: safe\n":                           `:15: tools.t.risk must be one of`,
		sample + tool + "    approvl: never\n":                       `:15: unknown field "approvl"`,
		sample + tool + "    input_schema: {type: 5}\n":              `:15: tools.t.input_schema is not valid`,
		sample + strings.Replace(tool, "crm", "{host}", 1):           `:13: tools.t.url may have a {field} only`,
		strings.Replace(sample, secret, "abc #"+secret, 1):           `:2: auth.secret must be at least 32 bytes, not 3; quote it`,
		strings.Replace(sample, secret, `"`+secret, 1):               `:2: `,
		strings.Replace(sample, "secret: ", "secret:", 1):            `:1: auth must be keys`,
		strings.Replace(sample, secret, "*"+secret, 1):               `:2: `,
		strings.Replace(sample, "5\n", "5\n    fallback: main\n", 1): `:6: models.main.fallback leads back`,
		"": "must hold one YAML document",
	} {
		_, err := Parse("parley.yaml", []byte(text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("got %v, want %q, for:\n%s", err, want, strings.TrimPrefix(text, sample))
		}
	}
}
