//go:build !race

// Package vendors_test checks Parley's requests and the scripted model's streams against the vendors' own SDKs.
// They are slow to compile, so no other package imports them, and they are not built again for the race detector.
package vendors_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"testing"

	"github.com/anthropics/anthropic-sdk-go"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/option"
	"github.com/openai/openai-go/v3"
	openaioption "github.com/openai/openai-go/v3/option"

	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakemodel"
)

var reply = fakemodel.Reply{
	Thinking: "Let me look.", Text: []string{"One ", "moment, 你好."},
	Calls: []fakemodel.Call{{Name: "customer_query", Arguments: `{"keyword":"acme"}`}, {Name: "no_such_tool", Arguments: `{}`}},
}

// Anthropic's SDK reads a result's text as a string, and writes it as a list of one block.
var resultText = regexp.MustCompile(`("tool_use_id":"\w+","content":)("(?:[^"\\]|\\.)*")`)

// roundTrip has Parley write a request with every kind of part, and reads it into the SDK's type. Written
// out again, it must be the same, so the SDK knows every field. The server then gives the same reply again.
func roundTrip(t *testing.T, dialect *fakemodel.Dialect, params any) *fakemodel.Server {
	t.Helper()
	s := Start(t, "models: {main: {temperature: 0.5, output_tokens: 2000, "+dialect.Config+"}}")
	s.Model.Speak(dialect)
	s.Model.Next(reply)
	Equal(t, "status", s.As("ada").Say("hi").Last().Str("status"), "success")
	body := s.Model.Requests()[1].Body
	var sent, known map[string]any
	must(t, json.Unmarshal(resultText.ReplaceAll(body, []byte(`$1[{"type":"text","text":$2}]`)), &sent))
	must(t, json.Unmarshal(body, params))
	again, err := json.Marshal(params)
	must(t, err)
	must(t, json.Unmarshal(again, &known))
	delete(sent, "stream") // the SDKs add it as they send
	want, _ := json.Marshal(sent)
	if got, _ := json.Marshal(known); string(got) != string(want) {
		t.Errorf("Parley sent\n%s\nwhich the SDK knows as\n%s", want, got)
	}
	s.Model.Next(reply)
	return s.Model
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOpenAI(t *testing.T) {
	var params openai.ChatCompletionNewParams
	model := roundTrip(t, fakemodel.OpenAI, &params)
	Equal(t, "the second call", params.Messages[2].OfAssistant.ToolCalls[1].OfFunction.Function.Name, "no_such_tool")

	service := openai.NewChatCompletionService(openaioption.WithBaseURL(model.URL), openaioption.WithAPIKey("key"), openaioption.WithUnsafeAllowHTTP())
	stream := service.NewStreaming(t.Context(), params)
	var whole openai.ChatCompletionAccumulator
	for stream.Next() {
		chunk := stream.Current()
		Equal(t, "the chunk fits, and its unknown fields", fmt.Sprint(whole.AddChunk(chunk), len(chunk.JSON.ExtraFields)), "true 0")
	}
	must(t, stream.Err())
	choice := whole.Choices[0]
	Equal(t, "the reply", []string{choice.Message.Content, choice.Message.ToolCalls[0].Function.Arguments, choice.FinishReason},
		[]string{"One moment, 你好.", `{"keyword":"acme"}`, "tool_calls"})
	Equal(t, "usage", []int64{whole.Usage.PromptTokens, whole.Usage.PromptTokensDetails.CachedTokens, whole.Usage.CompletionTokens}, []int64{100, 40, 10})
}

func TestAnthropic(t *testing.T) {
	var params anthropic.MessageNewParams
	model := roundTrip(t, fakemodel.Anthropic, &params)
	sentBack := params.Messages[1].Content

	service := anthropic.NewMessageService(anthropicoption.WithBaseURL(model.URL[:len(model.URL)-len("/v1")]), anthropicoption.WithAPIKey("key"))
	stream := service.NewStreaming(t.Context(), params)
	var whole anthropic.Message
	for stream.Next() {
		must(t, whole.Accumulate(stream.Current()))
	}
	must(t, stream.Err())
	blocks := whole.Content
	Equal(t, "the blocks, as the SDK reads them and as Parley sent them back",
		[]string{blocks[0].Thinking, blocks[0].Signature, blocks[1].Data, blocks[2].Text, blocks[3].Name},
		[]string{reply.Thinking, sentBack[0].OfThinking.Signature, sentBack[1].OfRedactedThinking.Data, sentBack[2].OfText.Text, sentBack[3].OfToolUse.Name})
	Equal(t, "the input and the end", string(blocks[3].Input)+string(whole.StopReason), `{"keyword":"acme"}tool_use`)
	u := whole.Usage
	Equal(t, "usage", []int64{u.InputTokens, u.CacheReadInputTokens, u.CacheCreationInputTokens, u.OutputTokens}, []int64{40, 40, 20, 10})
}
