package httptool_test

import (
	"net/http"
	"strings"
	"testing"

	. "github.com/parley/parley/testkit"
)

func TestMain(m *testing.M) { Main(m) }

func call(s *Server, order string) Event { return s.Admin().Say("call " + order).First("tool_result") }

func TestInputStaysTextInTheURL(t *testing.T) {
	t.Parallel()
	s := Start(t, `
tools:
  item.put: {url: "$TOOLS/item/{id}/tag?by={who}", method: put, permission: a.b.c, approval: never}
  item.find: {url: "$TOOLS/item?tenant=acme&q={q}", method: GET, permission: a.b.c, risk: read}`)
	for order, uri := range map[string]string{
		`item.put {"id":9007199254740993,"who":true}`:                   "/item/9007199254740993/tag?by=true",
		`item.put {"id":"a/b?c#d 中","who":"x&admin=1"}`:                 "/item/a%2Fb%3Fc%23d%20%E4%B8%AD/tag?by=x%26admin%3D1",
		`item.put {"id":"{who}","who":"%2e"}`:                           "/item/%7Bwho%7D/tag?by=%252e",
		`item.find {"q":"a b","tenant":"other","ids":[1,2],"no":null}`:  "/item?tenant=acme&q=a+b&ids=1&ids=2",
		`item.find {"q":"","range":{"from":1},"note":"line\r\nbreak&"}`: "/item?tenant=acme&q=&note=line%0D%0Abreak%26&range=%7B%22from%22%3A1%7D",
	} {
		call(s, order)
		calls := s.Tools.Calls("item")
		last := calls[len(calls)-1]
		Equal(t, order, last.URI, uri)
		Equal(t, "it has a body", last.Body != "", last.Method == http.MethodPut)
	}
	before := len(s.Tools.Calls("item"))
	for _, id := range []string{`".."`, `"."`, `""`, `"a/../b"`, `"a\\..\\b"`, `null`} {
		Contains(t, id, call(s, `item.put {"who":1,"id":`+id+`}`).Str("result.error"), `field "id"`)
	}
	Equal(t, "calls", len(s.Tools.Calls("item")), before)
}

func TestHeadersNameTheCall(t *testing.T) {
	t.Parallel()
	s := Start(t, `tools: {note.add: {headers: {Authorization: Bearer crm-key, X-Parley-User: nobody}}}`)
	turn := s.As("ada").Say(`call note.add {"text":"<hi>"}`)
	got := s.Tools.Calls("note")[0]
	for name, want := range map[string]string{
		"Authorization": "Bearer crm-key", "Content-Type": "application/json", "Idempotency-Key": turn.First("tool_start").Str("toolId"),
		"X-Parley-User": "ada", "X-Parley-Tenant": "default", "X-Parley-Run": turn.RunID,
	} {
		Equal(t, name, got.Header.Get(name), want)
	}
	Contains(t, "traceparent", got.Header.Get("Traceparent"), "00-"+turn.Last().Str("traceId")+"-")
	Equal(t, "the request", got.Method+" "+got.Body, `POST {"text":"<hi>"}`)
}

func TestARedirectIsNotFollowed(t *testing.T) {
	t.Parallel()
	s := Start(t)
	s.Tools.Handle("note", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	})
	Equal(t, "the result", call(s, "note.add {}").Str("result"), `{"error":"The tool answered HTTP 307, and redirects are not followed."}`)
	Equal(t, "calls elsewhere", len(s.Tools.Calls("elsewhere")), 0)
}

func TestAChangingCallIsNeverSentAgain(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]http.HandlerFunc{
		"dropped": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"gateway": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusGatewayTimeout) },
		"cut":     func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "100") },
	} {
		for _, method := range []string{http.MethodPost, http.MethodGet} {
			s := Start(t, "tools: {note.add: {method: "+method+"}}")
			// These leave the idle connection on which net/http would resend.
			call(s, "customer.query {}")
			call(s, "note.add {}")
			s.Tools.Handle("note", lose)
			turn := s.Admin().Say("call note.add {}").Want("tool_start tool_result warning chunk done")
			Equal(t, name+": outcomeUnknown", turn.Last().Str("outcomeUnknown"), "true")
			Equal(t, name+": calls", len(s.Tools.Calls("note")), 2)
			s.Stop()
		}
	}
}

func TestAnIdempotentCallIsRepeatedWithItsKey(t *testing.T) {
	t.Parallel()
	s := Start(t, "tools: {note.add: {idempotent: true}}")
	s.Tools.Handle("note", func(http.ResponseWriter, *http.Request) {
		if len(s.Tools.Calls("note")) == 1 {
			panic(http.ErrAbortHandler)
		}
	})
	result := call(s, "note.add {}")
	Equal(t, "success", result.Str("success"), "true")
	Equal(t, "calls", len(s.Tools.Calls("note")), 2)
	for _, got := range s.Tools.Calls("note") {
		Equal(t, "the key", got.Header.Get("Idempotency-Key"), result.Str("toolId"))
	}
}

func TestAToolThatIsDownDidNothing(t *testing.T) {
	t.Parallel()
	s := Start(t, `tools: {note.add: {url: "http://`+FreeAddress(t)+`/note"}}`)
	turn := s.Admin().Say("call note.add {}").Want("tool_start tool_result chunk done")
	Equal(t, "the error", turn.First("tool_result").Str("result.error"), "The call failed: the tool could not be reached, and nothing was done.")
}

func TestAnyAnswerBecomesAnObject(t *testing.T) {
	t.Parallel()
	s := Start(t, "limits: {tool_result_bytes: 20}")
	long := `{"a":"` + strings.Repeat("x", 12)
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{200, " {\"a\":1}\n", `{"a":1}`},
		{201, `[1,2]`, `{"data":[1,2]}`},
		{200, `plain "text"`, `{"data":"plain \"text\""}`},
		{200, "caf\xe9", "{\"data\":\"caf\uFFFD\"}"},
		{204, "", `{}`},
		{422, `{"why":"no"}`, `{"data":{"why":"no"},"error":"The tool answered HTTP 422."}`},
		{200, long + `"}`, long + `"}`},
		{200, long + `xx"}`, `{"data":"{\"a\":\"` + strings.Repeat("x", 14) + `","truncated":true}`},
	} {
		s.Tools.Answer("query", c.status, c.body)
		turn := s.Admin().Say("call customer.query {}")
		Equal(t, c.body, turn.First("tool_result").Str("result"), c.want)
		Equal(t, c.body+" is a success", turn.First("tool_result").Data.Get("success").Bool(), c.status < 300)
		Equal(t, c.body+" has a warning", strings.Contains(turn.Names(), "warning"), len(c.body) > 20)
	}
}
