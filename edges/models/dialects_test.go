package models_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakemodel"
)

func TestMain(m *testing.M) { Main(m) }

const awkward = "a \"quote\", a \\ and a\nline; 你好 😀 <b>\u2028\x01"

// mainModel is an overlay that changes the settings of the model "main".
func mainModel(settings string) string { return "models: {main: {" + settings + "}}" }

func speaking(t *testing.T, d *fakemodel.Dialect, overlays ...string) *Server {
	t.Helper()
	w := NewWorld(t, mainModel(d.Config)).Configure(overlays...)
	w.Model.Speak(d)
	return w.Start()
}

func inEveryDialect(t *testing.T, test func(*testing.T, *fakemodel.Dialect, *Server), overlays ...string) {
	t.Helper()
	t.Parallel()
	for _, d := range fakemodel.Dialects {
		t.Run(d.Name, func(t *testing.T) {
			t.Parallel()
			test(t, d, speaking(t, d, overlays...))
		})
	}
}

func lastRequest(s *Server) *fakemodel.Request {
	requests := s.Model.Requests()
	return requests[len(requests)-1]
}

func lastBody(s *Server) gjson.Result { return gjson.ParseBytes(lastRequest(s).Body) }

func say(c *Client, message string) *Stream {
	return c.Chat(JSON{"message": message, "sessionId": "one"}).Finish()
}

func joined(events Events, name, path string) (text string) {
	for _, event := range events {
		if event.Name == name {
			text += event.Str(path)
		}
	}
	return text
}

func TestTextThinkingAndUsageArriveWhole(t *testing.T) {
	inEveryDialect(t, func(t *testing.T, d *fakemodel.Dialect, s *Server) {
		s.Model.Next(fakemodel.Reply{Thinking: "Hm: " + awkward, Text: strings.SplitAfter(awkward, " ")})
		turn := say(s.As("ada"), awkward)
		Contains(t, "the question", lastRequest(s).Last().Text, awkward)
		Equal(t, "text", []string{turn.Text(), turn.Last().Str("content")}, []string{awkward, awkward})
		if d.Thinks {
			Equal(t, "thinking", joined(turn.Events, "thinking", "content"), "Hm: "+awkward)
		}
		body := lastBody(s)
		Equal(t, "the output limit", body.Get("max_tokens").Int()+body.Get("max_completion_tokens").Int(), 2000)

		usage, cost := turn.Last().Data.Get("usage"), 100*2+10*10.0
		if d.HidesUsage {
			Equal(t, "usage is estimated", usage.Get("inputTokens").Int() > 20 && usage.Get("outputTokens").Int() > 5, true)
			return
		}
		if d.Caches {
			cost -= fakemodel.CachedTokens * (2 - 0.5)
		}
		if d == fakemodel.Anthropic {
			cost += fakemodel.CacheWriteTokens * 2 * 0.25
		}
		Equal(t, "tokens", usage.Get("[inputTokens,outputTokens]").Raw, "[100,10]")
		Equal(t, "cost", math.Round(usage.Get("costUsd").Float()*1e6), cost)
	}, mainModel("output_tokens: 2000, price: {cache_read: 0.5}"))
}

func TestCallsAndReasoningSurviveAGateAndARestart(t *testing.T) {
	inEveryDialect(t, func(t *testing.T, d *fakemodel.Dialect, s *Server) {
		s.Model.Next(fakemodel.Reply{Thinking: "First " + awkward, Text: []string{"Looking."}, Calls: []fakemodel.Call{
			{Name: "customer_query", Arguments: `{"q":"张 \"{😀}"}`},
			{Name: "customer_query", Arguments: `{"q":2}`},
			{Name: "customer_archive", Arguments: `{"ids":[1]}`},
		}})
		first := say(s.As("ada"), "Archive them.")
		Equal(t, "inputs", joined(first.Events, "tool_start", "input"), `{"q":"张 \"{😀}"}{"q":2}`)
		Equal(t, "the gate", first.First("confirm_required").Str("toolName"), "customer.archive")
		shown := fmt.Sprint(first.Events, s.As("ada").Get(ACP+"/approvals"))
		// A message while the gate is open must not show the model a call without its result.
		Equal(t, "a turn beside the gate", say(s.As("ada"), "And?").Last().Str("content"), "echo: And?")

		s.Stop()
		s = s.Start()
		second := s.As("ada").Execute(JSON{"pendingTurnId": first.Gate(), "confirmed": true}).Finish()
		Equal(t, "the answer", second.Last().Str("content"), `result: {"ok":true}`)
		reply := lastBody(s).Get(`messages.#(role=="assistant")`)
		switch d {
		case fakemodel.Anthropic:
			Equal(t, "blocks", reply.Get("content.#.type").Raw, `["thinking","redacted_thinking","text","tool_use","tool_use","tool_use"]`)
			Equal(t, "thinking", reply.Get("content.0.thinking").Str, "First "+awkward)
			Equal(t, "the redacted block", reply.Get("content.1.data").Str, fakemodel.Signature("redacted"))
		case fakemodel.Gemini:
			Equal(t, "signature", reply.Get("tool_calls.0.extra_content.google.thought_signature").Str, fakemodel.Signature("customer_query"))
		case fakemodel.OpenRouter:
			Equal(t, "reasoning", reply.Get("reasoning_details.0.text").Str, "First "+awkward)
		default:
			if got := reply.Get("reasoning_content").Str + reply.Get("reasoning").Str; d.Thinks {
				Equal(t, "reasoning", got, "First "+awkward)
			} else {
				Equal(t, "fields", reply.Get("@keys").Raw, `["role","content","tool_calls"]`)
			}
		}
		shown += fmt.Sprint(second.Events, s.Admin().Get("/api/admin/agent-runs/"+first.RunID), s.Admin().Get("/api/admin/audit"), s.Log())
		Lacks(t, "what clients see", shown, fakemodel.SignaturePrefix)

		Equal(t, "a later turn", say(s.As("ada"), "Thanks.").Last().Str("content"), "echo: Thanks.")
		refusals := s.Model.Refusals()
		say(s.As("ada"), "Bye.")
		Equal(t, "refusals once the quirks are known", s.Model.Refusals(), refusals)
	})
}

func TestABrokenReplyIsNeitherAnAnswerNorACall(t *testing.T) {
	inEveryDialect(t, func(t *testing.T, d *fakemodel.Dialect, s *Server) {
		note := []fakemodel.Call{{Name: "note_add", Arguments: `{"text":"x"}`}}
		for _, reply := range []fakemodel.Reply{{Cut: true}, {Fail: true}} {
			reply.Text, reply.Calls = []string{"Half"}, note
			s.Model.Next(reply)
			if turn := s.As("ada").Say("hi"); d == fakemodel.Unstreamed {
				Equal(t, "the answer, retried before any text", turn.Text(), "echo: hi")
			} else {
				Equal(t, "the end", turn.Last().Data.Get("[code,retryable]").Raw, `["model_unavailable",true]`)
			}
		}
		if d != fakemodel.Terse {
			for finish, warning := range map[string]string{"length": "length limit", "content_filter": "content filter"} {
				s.Model.Next(fakemodel.Reply{Text: []string{"Half"}, Calls: note, Finish: finish})
				Contains(t, "the warning", s.As("ada").Say("hi").Want("chunk warning done").First("warning").Str("warnings"), warning)
			}
		}
		Equal(t, "calls", len(s.Tools.Calls("note")), 0)
	})
}

func TestEmptyArgumentsRunAndMalformedOnesGoBack(t *testing.T) {
	inEveryDialect(t, func(t *testing.T, d *fakemodel.Dialect, s *Server) {
		if d == fakemodel.Terse { // with no finish_reason, such a call cannot be told from a cut one
			s.Model.Next(fakemodel.Reply{Calls: []fakemodel.Call{{Name: "note_add"}}})
			s.As("ada").Say("hi").Want("chunk done")
			return
		}
		s.As("ada").Say("call note.add")
		Contains(t, "the answer", s.As("ada").Say(`call note.add {"text": `).Text(), "not a JSON object")
		calls := s.Tools.Calls("note")
		Equal(t, "calls", len(calls), 1)
		Equal(t, "the input", calls[0].Body, "{}")
	})
}

func TestAPromptThatTheServerFindsTooLongIsShrunk(t *testing.T) {
	inEveryDialect(t, func(t *testing.T, _ *fakemodel.Dialect, s *Server) {
		s.Model.LimitContext(2000)
		s.Tools.Answer("query", 200, strings.Repeat("客户", 5000))
		s.Model.Next(fakemodel.Reply{Calls: []fakemodel.Call{{Name: "customer_query", Arguments: "{}"}}})
		turn := say(s.As("ada"), "Find them.")
		Equal(t, "status", turn.Last().Str("status"), "success")
		Contains(t, "the warning", turn.First("warning").Str("warnings"), "shortened")

		Equal(t, "a message that cannot fit", say(s.As("ada"), strings.Repeat("长", 5000)).Last().Str("code"), "context_too_long")
		Contains(t, "the next turn", say(s.As("ada"), "Hello.").Last().Str("content"), "Hello.")
	})
}

func TestAnyModelCanTakeOverATurnAndGetsNoneOfTheFirstOnesState(t *testing.T) {
	t.Parallel()
	for _, pair := range [][2]*fakemodel.Dialect{
		{fakemodel.Anthropic, fakemodel.DeepSeek}, {fakemodel.OpenRouter, fakemodel.Gemini},
		{fakemodel.Gemini, fakemodel.Anthropic}, {fakemodel.Gemini, fakemodel.Gemini},
	} {
		backup := fakemodel.New(t)
		backup.Speak(pair[1])
		s := speaking(t, pair[0], mainModel("fallback: backup"), fmt.Sprintf(
			"models: {backup: {base_url: %q, api_key: other, model: fake, body: {thinking: {type: enabled, budget_tokens: 1024}}, %s}}", backup.URL, pair[1].Config))
		s.Model.Script(func(*fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Status: 401} })
		s.Model.Next(fakemodel.Reply{Thinking: "private", Calls: []fakemodel.Call{{Name: "customer_query", Arguments: "{}"}}})
		Equal(t, "the answer of "+pair[1].Name, s.As("ada").Say("hi").Text(), `result: {"ok":true}`)
		Lacks(t, "its request", string(backup.Requests()[0].Body), fakemodel.SignaturePrefix)
		Lacks(t, "its request", string(backup.Requests()[0].Body), "private")
	}
}

func TestThinkingThatNoLongerVerifiesIsLeftOut(t *testing.T) {
	t.Parallel()
	s := speaking(t, fakemodel.Anthropic)
	s.Model.Next(fakemodel.Reply{Thinking: "Hm.", Calls: []fakemodel.Call{{Name: "customer_archive", Arguments: `{"ids":[1]}`}}})
	gate := s.As("ada").Say("hi").Gate()
	s.Stop()
	s = s.Configure("agents: {analyst: {instructions: Something new.}}").Start()
	s.As("ada").Execute(JSON{"pendingTurnId": gate, "confirmed": true}).Finish().Want("tool_start tool_result chunk done")
	Equal(t, "refusals", s.Model.Refusals(), 1)
}

func TestAnthropicCachesThePreambleAndThePrompt(t *testing.T) {
	t.Parallel()
	for instructions, preamble := range map[string]string{"Be brief.": "system.0", "": "tools.3"} {
		s := speaking(t, fakemodel.Anthropic, fmt.Sprintf("agents: {analyst: {instructions: %q}}", instructions))
		turn := s.As("ada").Say("call customer.query {}")
		Equal(t, "marks", lastBody(s).Get("["+preamble+".cache_control.type,messages.2.content.0.cache_control.type]").Raw, `["ephemeral","ephemeral"]`)
		Equal(t, "cost at the usual discounts", math.Round(turn.Last().Data.Get("usage.costUsd").Float()*1e6), 2*(40*2+40*0.2+20*2.5+10*10))
	}
}

func TestSettingsReachTheRequest(t *testing.T) {
	t.Parallel()
	for _, d := range []*fakemodel.Dialect{fakemodel.OpenAI, fakemodel.Anthropic} {
		s := speaking(t, d, mainModel(`temperature: 0, api_key: " key\n", headers: {x-title: Shop}, body: {a: {b: [1, x]}, stream_options: null}`),
			"tools: {note.add: {input_schema: {type: object, oneOf: [{properties: {a: {type: string}}}, {properties: {b: {type: integer}}}]}}}")
		s.As("ada").Say("hi").Want("chunk done")
		Equal(t, "fields", lastBody(s).Get("[temperature,a,stream_options]").Raw, `[0,{"b":[1,"x"]}]`)
		header := lastRequest(s).Header
		Equal(t, "headers", header.Get("X-Title")+strings.TrimPrefix(header.Get("Authorization"), "Bearer ")+header.Get("X-Api-Key"), "Shopkey")
		Contains(t, "the merged schema", lastBody(s).Get("tools.2").Raw, `"properties":{"a":{"type":"string"},"b":{"type":"integer"}}`)
	}
}
