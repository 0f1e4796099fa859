package fakemodel

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"

	"github.com/tidwall/gjson"
)

// Dialect is the wire habits of one real server.
type Dialect struct {
	Name string
	// Config is the YAML, under a model, that reaches it.
	Config string
	// What a client can learn from it.
	Thinks, Caches, HidesUsage bool

	demands []demand
	tooLong string // the body of its refusal
	failure string // how it reports an error in a stream

	preamble, reasoning string
	moreUsage           object
	reshape             func(callDelta object)
	splits              int

	obfuscates, alwaysReasons, signsReasoning, signsCalls, wholeCalls bool
	stopsAfterCalls, usageWithFinish, neverFinishes, unstreamed       bool
}

// How finely text is split: into UTF-16 escapes, or into bytes.
const (
	inUnits = iota + 1
	inBytes
)

// A demand returns why a request is refused, or "".
type demand func(r *http.Request, body gjson.Result) string

func (d *Dialect) objection(r *http.Request, body gjson.Result) (status int, text string) {
	for _, demand := range d.demands {
		if reason := demand(r, body); reason != "" && d.splits == inBytes {
			return http.StatusInternalServerError, errorOf(reason) // as llama.cpp reports a template's exception
		} else if reason != "" {
			return http.StatusBadRequest, errorOf(reason)
		}
	}
	return 0, ""
}

// SignaturePrefix begins every signature, so that a test can look for one where it must not be.
const SignaturePrefix = "signed-"

// Signature is what the server signs a text with.
func Signature(text string) string {
	return fmt.Sprintf("%s%.8x", SignaturePrefix, sha256.Sum256([]byte(text)))
}

var cachedDetails = object{"prompt_tokens_details": object{"cached_tokens": CachedTokens}}

// The dialects.
var (
	OpenAI = &Dialect{
		Name: "openai", Caches: true, obfuscates: true, moreUsage: cachedDetails,
		demands: []demand{plainSchemas, without("max_tokens",
			"Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")},
		tooLong: `{"error":{"message":"Input tokens exceed the configured limit of 2000 tokens.","code":"context_length_exceeded"}}`,
	}
	Azure = &Dialect{
		Name: "azure", Config: `base_url: "$MODEL?api-version=2024-06-01"`, HidesUsage: true,
		preamble: `data: {"choices":[],"created":0,"id":"","model":"","object":"","prompt_filter_results":[{"prompt_index":0}]}` + "\n\n",
		demands:  []demand{azureKey, without("stream_options", "Unrecognized request argument supplied: stream_options")},
		tooLong:  errorOf("This model's maximum context length is 2000 tokens. However, your messages resulted in 9000 tokens."),
	}
	DeepSeek = &Dialect{
		Name: "deepseek", Thinks: true, Caches: true, reasoning: "reasoning_content", alwaysReasons: true, usageWithFinish: true,
		preamble: ": keep-alive\n\n", moreUsage: object{"prompt_cache_hit_tokens": CachedTokens}, demands: []demand{reasoningBack},
		failure: `data: {"choices":[{"index":0,"delta":{"content":""},"finish_reason":"insufficient_system_resource"}]}`,
		tooLong: errorOf("This model's maximum context length is 2000 tokens. However, you requested 9000 tokens."),
	}
	Qwen = &Dialect{
		Name: "qwen", Thinks: true, Caches: true, reasoning: "reasoning_content", moreUsage: cachedDetails,
		reshape: func(call object) {
			if call["id"] == nil {
				call["id"], call["type"] = "", "function"
			}
		},
		tooLong: errorOf("<400> InternalError.Algo.InvalidParameter: Range of input length should be [1, 2000]"),
	}
	Gemini = &Dialect{
		Name: "gemini", wholeCalls: true, signsCalls: true, stopsAfterCalls: true, usageWithFinish: true,
		reshape: func(call object) { delete(call, "index"); call["id"] = "" }, moreUsage: object{"completion_tokens": 1}, demands: []demand{signatureBack},
		failure: `data: {"choices":[{"index":0,"delta":{},"finish_reason":"function_call_filter: MALFORMED_FUNCTION_CALL"}]}`,
		tooLong: `[{"error":{"code":400,"message":"The input token count (9000) exceeds the maximum number of tokens allowed (2000)."}}]`,
	}
	OpenRouter = &Dialect{
		Name: "openrouter", Thinks: true, Caches: true, signsReasoning: true, moreUsage: cachedDetails,
		preamble: ": OPENROUTER PROCESSING\n\n", demands: []demand{detailsBack},
		failure: `data: {"error":{"code":502,"message":"Provider disconnected"},"choices":[{"index":0,"delta":{"content":""},"finish_reason":"error"}]}`,
		tooLong: errorOf("This endpoint's maximum context length is 2000 tokens. However, you requested about 9000 tokens."),
	}
	// VLLM has a chat template like Mistral's.
	VLLM = &Dialect{
		Name: "vllm", Thinks: true, reasoning: "reasoning", reshape: func(call object) { delete(call, "id") }, demands: []demand{alternating, shortIDs},
		failure: `data: {"object":"error","message":"The engine died.","type":"InternalServerError","code":500}`,
		tooLong: `{"object":"error","message":"The decoder prompt (length 9000) is longer than the maximum model length of 2000.","code":400}`,
	}
	Ollama = &Dialect{
		Name: "ollama", Thinks: true, reasoning: "reasoning", wholeCalls: true, reshape: func(call object) { call["index"] = 0 },
		tooLong: errorOf("prompt too long; exceeded max context length by 7000 tokens"),
	}
	// LlamaCpp has a chat template like Gemma's.
	LlamaCpp = &Dialect{
		Name: "llamacpp", Thinks: true, reasoning: "reasoning_content", splits: inBytes,
		demands: []demand{alternating, without(`messages.#(role=="system")`, "System role not supported")},
		failure: `error: {"code":500,"message":"Compute error.","type":"server_error"}`,
		tooLong: `{"error":{"code":400,"message":"the request exceeds the available context size, try increasing it","type":"exceed_context_size_error"}}`,
	}
	// Unstreamed is a gateway that ignores "stream".
	Unstreamed = &Dialect{Name: "unstreamed", unstreamed: true, tooLong: OpenAI.tooLong}
	// Terse is a gateway that sends as little as it can.
	Terse = &Dialect{
		Name: "terse", HidesUsage: true, neverFinishes: true, splits: inUnits, tooLong: OpenAI.tooLong,
		reshape: func(call object) { delete(call, "id"); delete(call, "index") },
	}
	Anthropic = &Dialect{
		Name: "anthropic", Config: "provider: anthropic", Thinks: true, Caches: true, demands: []demand{plainSchemas, thinkingBack},
		tooLong: `{"type":"error","error":{"type":"invalid_request_error","message":"prompt is too long: 9000 tokens > 2000 maximum"}}`,
	}

	Dialects = []*Dialect{OpenAI, Azure, DeepSeek, Qwen, Gemini, OpenRouter, VLLM, Ollama, LlamaCpp, Unstreamed, Terse, Anthropic}
)

func when(broken bool, reason string) string {
	if broken {
		return reason
	}
	return ""
}

func without(path, reason string) demand {
	return func(_ *http.Request, body gjson.Result) string { return when(body.Get(path).Exists(), reason) }
}

func azureKey(r *http.Request, _ gjson.Result) string {
	return when(r.Header.Get("Api-Key") == "" || r.Header.Get("Authorization") != "" || !r.URL.Query().Has("api-version"), "Access denied.")
}

func plainSchemas(_ *http.Request, body gjson.Result) string {
	for _, schema := range append(body.Get("tools.#.function.parameters").Array(), body.Get("tools.#.input_schema").Array()...) {
		if schema.Get("type").Str != "object" || schema.Get("[oneOf,anyOf,allOf]").Raw != "[]" {
			return "A schema must be an object, with no oneOf, allOf or anyOf at the top level."
		}
	}
	return ""
}

func assistants(body gjson.Result) []gjson.Result {
	return body.Get(`messages.#(role=="assistant")#`).Array()
}

func reasoningBack(_ *http.Request, body gjson.Result) string {
	for _, m := range assistants(body) {
		if !m.Get("reasoning_content").Exists() && body.Get(`messages.#(role=="tool")`).Exists() {
			return "The `reasoning_content` in the thinking mode must be passed back to the API."
		}
	}
	return ""
}

func signatureBack(_ *http.Request, body gjson.Result) string {
	for _, m := range assistants(body) {
		switch first := m.Get("tool_calls.0"); first.Get("extra_content.google.thought_signature").Str {
		case Signature(first.Get("function.name").Str), "skip_thought_signature_validator":
		case "":
			if first.Exists() {
				return "Function call is missing a thought_signature in functionCall parts."
			}
		default:
			return "Corrupted thought signature."
		}
	}
	return ""
}

func detailsBack(_ *http.Request, body gjson.Result) string {
	for _, m := range assistants(body) {
		for _, detail := range m.Get("reasoning_details").Array() {
			if detail.Get("signature").Str != Signature(detail.Get("text").Str) {
				return invalidSignature
			}
		}
	}
	return ""
}

func alternating(_ *http.Request, body gjson.Result) string {
	wantUser := true
	for _, m := range body.Get("messages").Array() {
		if role := m.Get("role").Str; role == "user" || role == "assistant" && !m.Get("tool_calls").Exists() {
			if wantUser != (role == "user") {
				return "Conversation roles must alternate user/assistant/user/assistant/..."
			}
			wantUser = !wantUser
		}
	}
	return ""
}

var nineCharacters = regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)

func shortIDs(_ *http.Request, body gjson.Result) string {
	for _, id := range body.Get("messages.#.tool_call_id").Array() {
		if !nineCharacters.MatchString(id.Str) {
			return "Tool call IDs should be alphanumeric strings with length 9!"
		}
	}
	return ""
}
