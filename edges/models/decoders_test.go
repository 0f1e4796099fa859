package models_test

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/models"
	"github.com/parley/parley/edges/models/anthropic"
	"github.com/parley/parley/edges/models/openai"
	. "github.com/parley/parley/testkit"
)

var decoders = map[string]func() models.Decoder{"openai": openai.NewDecoder, "anthropic": anthropic.NewDecoder}

// sample is a reply as each vendor sends it. The pieces are already escaped.
func sample(protocol string, pieces ...string) string {
	var b strings.Builder
	if protocol == "anthropic" {
		b.WriteString(`data: {"type":"message_start","message":{"usage":{"input_tokens":9,"output_tokens":1}}}` + "\n\n" +
			`data: {"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}` + "\n\n")
		for i, piece := range pieces {
			fmt.Fprintf(&b, "event: content_block_delta\n"+`data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"%s"}%*s}`+"\n\n", piece, i%9, "")
		}
		return b.String() + `data: {"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":5}}` + "\n\n" + `data: {"type":"message_stop"}` + "\n\n"
	}
	const head = `data: {"id":"chatcmpl-0123456789abcdefghijklmnopqrs","object":"chat.completion.chunk","created":1760000000,"model":"gpt-5","service_tier":"default",`
	for i, piece := range pieces {
		fmt.Fprintf(&b, head+`"choices":[{"index":0,"delta":{"content":"%s"},"finish_reason":null}],"usage":null,"obfuscation":"%s"}`+"\n\n", piece, "AbCdEfGhI"[i%9:])
	}
	return b.String() + head + `"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}` + "\n\n" +
		head + `"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":5}}` + "\n\ndata: [DONE]\n\n"
}

type outcome struct {
	Text, Thinking string
	Completion     *chat.Completion
	Failed         bool
}

func decode(t *testing.T, decoder models.Decoder, stream io.Reader) (o outcome) {
	t.Helper()
	err := models.ReadStream(io.NopCloser(stream), decoder, func(piece chat.Piece) {
		if !utf8.ValidString(piece.Text) || !utf8.ValidString(piece.Thinking) {
			t.Errorf("a piece is not UTF-8: %+q", piece.Text+piece.Thinking)
		}
		o.Text, o.Thinking = o.Text+piece.Text, o.Thinking+piece.Thinking
	})
	completion, unfinished := decoder.Finish()
	// How many marks stand for a run of broken bytes depends on the reads.
	return outcome{strings.ReplaceAll(o.Text, "\uFFFD", ""), strings.ReplaceAll(o.Thinking, "\uFFFD", ""), completion, err != nil || unfinished != nil}
}

// unpatterned makes every event unlike the last, so that each is parsed.
type unpatterned struct {
	models.Decoder
	odd bool
}

func (u *unpatterned) Decode(data []byte, into *models.Gathered) (bool, error) {
	if data[0] == '{' {
		if u.odd = !u.odd; u.odd {
			data = append([]byte("\t"), data...)
		} else {
			data = append([]byte("\r"), data...)
		}
	}
	return u.Decoder.Decode(data, into)
}

func callDeltas(deltas ...string) (stream string) {
	for _, delta := range deltas {
		stream += `data: {"choices":[{"delta":{"tool_calls":[` + delta + `]}}]}` + "\n"
	}
	return stream + `data: {"choices":[{"finish_reason":"tool_calls"}]}`
}

func FuzzDecoders(f *testing.F) {
	for protocol := range decoders {
		f.Add(sample(protocol, "a", "b", `\ud83d`, `\ude00`, `\n\"`, "\xe4", "\xbd\xa0", `x","other":"y`, `\ud83d`, "z"))
		f.Add(sample(protocol, "a", `\q`))
	}
	f.Add(callDeltas(`{"id":"1","function":{"name":"f","arguments":"{"},"extra_content":{"a":1}}`, `{"function":{"arguments":"}"}}`))
	f.Add(strings.Repeat(`data: {"choices":[{"delta":{"reasoning":"a","reasoning_details":[{"type":"reasoning.text","text":"a"}]}}]}`+"\n", 2) + callDeltas(`{}`))
	f.Add(`data: {"type":"message","content":[{"type":"thinking","thinking":"a","signature":"s"},{"type":"tool_use","input":{}}],"stop_reason":"tool_use"}`)
	f.Fuzz(func(t *testing.T, stream string) {
		for _, decoder := range decoders {
			got := decode(t, decoder(), strings.NewReader(stream))
			Equal(t, "the outcome, against parsing every event", got, decode(t, &unpatterned{Decoder: decoder()}, strings.NewReader(stream)))
			Equal(t, "the outcome, against reading by bytes", got, decode(t, decoder(), iotest.OneByteReader(strings.NewReader(stream))))
			if _, err := json.Marshal(got.Completion); err != nil {
				t.Errorf("the state cannot be stored: %v", err)
			}
		}
	})
}

func FuzzTextSurvivesEncodingAndDecoding(f *testing.F) {
	f.Add(awkward, 3)
	f.Fuzz(func(t *testing.T, text string, at int) {
		text = strings.ReplaceAll(strings.ToValidUTF8(text, ""), "\uFFFD", "")
		var back string
		if err := json.Unmarshal(new(models.Body).Text(text).Bytes, &back); err != nil || back != text {
			t.Errorf("%q was written as %q: %v", text, back, err)
		}
		runes := []rune(text)
		at = min(max(at, 0), len(runes))
		first, _ := json.Marshal(string(runes[:at]))
		second, _ := json.Marshal(string(runes[at:]))
		for protocol, decoder := range decoders {
			stream := sample(protocol, string(first[1:len(first)-1]), string(second[1:len(second)-1]))
			Equal(t, "text", decode(t, decoder(), strings.NewReader(stream)).Text, text)
		}
	})
}

func TestCallsAreToldApart(t *testing.T) {
	delta := func(keys, name, arguments string) string {
		return fmt.Sprintf(`{%s"function":{"name":%q,"arguments":%q}}`, keys, name, arguments)
	}
	for what, c := range map[string]struct {
		deltas []string
		want   string
	}{
		"interleaved": {[]string{
			delta(`"index":0,"id":"a",`, "f", `{"x"`), delta(`"index":1,"id":"b",`, "g", `{"y"`), delta(`"index":0,`, "", ":1}"), delta(`"index":1,`, "", ":2}"),
		}, `f{"x":1} g{"y":2} `},
		"one id for all":         {[]string{delta(`"index":0,"id":"a",`, "f", "{}"), delta(`"index":1,"id":"a",`, "f", "{}")}, "f{} f{} "},
		"one index for all":      {[]string{delta(`"index":0,"id":"a",`, "f", "{}"), delta(`"index":0,"id":"b",`, "f", "{}")}, "f{} f{} "},
		"a new id on each delta": {[]string{delta(`"index":0,"id":"a",`, "f", "{"), delta(`"index":0,"id":"b",`, "", "}")}, "f{} "},
		"the name on each delta": {[]string{delta(`"index":0,`, "f", "{"), delta(`"index":0,`, "f", "}"), delta(`"index":0,`, "f", "")}, "f{} "},
		"neither id nor index":   {[]string{delta("", "f", ""), delta("", "", "{}"), delta("", "f", ""), delta("", "", ""), delta("", "", `{"x":1}`)}, `f{} f{"x":1} `},
		"an object as arguments": {[]string{`{"function":{"name":"f","arguments":{"x":1}}}`}, `f{"x":1} `},
		"a split surrogate pair": {[]string{`{"function":{"name":"f","arguments":"\ud83d"}}`, `{"function":{"arguments":"\ude00"}}`}, "f😀 "},
	} {
		got := ""
		for _, call := range decode(t, openai.NewDecoder(), strings.NewReader(callDeltas(c.deltas...))).Completion.Calls {
			got += call.Name + call.Arguments + " "
		}
		Equal(t, what, got, c.want)
	}
}

func TestBaseURLsAsPeopleWriteThem(t *testing.T) {
	for base, want := range map[string]string{
		"http://h": "http://h/v1/messages", "http://h/v1/": "http://h/v1/messages", "http://h/x/v1/messages": "http://h/x/v1/messages",
		"http://h/anthropic?a=b": "http://h/anthropic/v1/messages?a=b",
	} {
		Equal(t, base, models.Settings{BaseURL: base}.URL("v1", "messages").String(), want)
	}
}

func readTokens(decoder func() models.Decoder, stream string) {
	_ = models.ReadStream(io.NopCloser(strings.NewReader(stream)), decoder(), func(chat.Piece) {})
}

func words(n int) []string {
	return strings.SplitAfter(strings.Repeat(`word, 字,\n\n,more,`, n/4), ",")
}

func TestATokenIsNotParsedOrAllocated(t *testing.T) {
	for protocol, decoder := range decoders {
		stream := sample(protocol, words(1000)...)
		if n := testing.AllocsPerRun(5, func() { readTokens(decoder, stream) }); n > 100 {
			t.Errorf("%s makes %v allocations for 1,000 tokens", protocol, n)
		}
	}
}

func BenchmarkDecode100Tokens(b *testing.B) {
	for protocol, decoder := range decoders {
		stream := sample(protocol, words(100)...)
		b.Run(protocol, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				readTokens(decoder, stream)
			}
		})
	}
}
