package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// prompt asks the model for a reply of the given length and pace.
func prompt(tokens int, gap time.Duration) string { return promptWithTool(tokens, gap, "-") }

// promptWithTool asks it to call a tool first.
func promptWithTool(tokens int, gap time.Duration, tool string) string {
	return fmt.Sprintf("Summarize the orders of yesterday. [[ %d %d %s ]]", tokens, gap.Microseconds(), tool)
}

// serveModel is a model that obeys the last prompt in a request, a tool, and a sink for traces.
func serveModel(address string) error {
	mux := http.NewServeMux()
	mux.HandleFunc("/v1/chat/completions", func(w http.ResponseWriter, r *http.Request) { complete(w, r, chatCompletions()) })
	mux.HandleFunc("/v1/messages", func(w http.ResponseWriter, r *http.Request) { complete(w, r, messages) })
	mux.HandleFunc("/v1/traces", func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) })
	mux.HandleFunc("/v1/tool/{records}", func(w http.ResponseWriter, r *http.Request) {
		records, _ := strconv.Atoi(r.PathValue("records"))
		const record = `{"id":1001,"customer":"Acme Anvils","total":420.5,"state":"ok"}`
		_, _ = io.WriteString(w, "["+strings.Repeat(record+",", records-1)+record+"]")
	})
	return http.ListenAndServe(address, mux)
}

// A dialect is the text around the tokens of a stream.
type dialect struct {
	open, beforeToken, afterToken, close, toolCall string
}

func chatCompletions() dialect {
	head := `data: {"id":"chatcmpl-` + rand.Text() + `","object":"chat.completion.chunk","created":1790000000,` +
		`"model":"mock","service_tier":"default","system_fingerprint":"fp_560af6e559","choices":[`
	const tail = `,"logprobs":null,"finish_reason":null}],"usage":null}` + "\n\n"
	return dialect{
		open:        head + `{"index":0,"delta":{"role":"assistant","content":""}` + tail,
		beforeToken: head + `{"index":0,"delta":{"content":"`,
		afterToken:  `"}` + tail,
		toolCall:    head + `{"index":0,"delta":{"tool_calls":[{"index":0,"id":"call_1","type":"function","function":{"name":"%s","arguments":"{\"id\":1}"}}]}` + tail,
		close: head + `{"index":0,"delta":{},"logprobs":null,"finish_reason":"stop"}],"usage":null}` + "\n\n" +
			head + `],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}` + "\n\ndata: [DONE]\n\n",
	}
}

var messages = dialect{
	open: "event: message_start\n" + `data: {"type":"message_start","message":{"id":"msg_1","role":"assistant","content":[],"usage":{}}}` + "\n\n" +
		"event: content_block_start\n" + `data: {"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}` + "\n\n",
	beforeToken: "event: content_block_delta\n" + `data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"`,
	afterToken:  `"}}` + "\n\n",
	close: "event: content_block_stop\n" + `data: {"type":"content_block_stop","index":0}` + "\n\n" +
		"event: message_delta\n" + `data: {"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"input_tokens":%d,"output_tokens":%d}}` + "\n\n" +
		"event: message_stop\n" + `data: {"type":"message_stop"}` + "\n\n",
}

func complete(w http.ResponseWriter, r *http.Request, d dialect) {
	body, _ := io.ReadAll(r.Body)
	var (
		tokens, gapMicros int
		tool              string
	)
	order := body[max(0, bytes.LastIndex(body, []byte("[[ "))):]
	if _, err := fmt.Sscanf(string(order[:min(60, len(order))]), "[[ %d %d %s ]]", &tokens, &gapMicros, &tool); err != nil {
		http.Error(w, `{"error":{"message":"no [[ tokens gap tool ]] in the prompt"}}`, http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	out, start := []byte(d.open), time.Now()
	if tool != "-" && !bytes.Contains(order, []byte(`"tool_call_id"`)) {
		out, tokens = fmt.Appendf(out, d.toolCall, tool), 0
	}
	for i := range tokens {
		if gapMicros > 0 {
			if _, err := w.Write(out); err != nil {
				return
			}
			w.(http.Flusher).Flush()
			out = out[:0]
			time.Sleep(time.Until(start.Add(time.Duration((i+1)*gapMicros) * time.Microsecond)))
		}
		out = append(appendToken(append(out, d.beforeToken...), i), d.afterToken...)
	}
	_, _ = w.Write(fmt.Appendf(out, d.close, len(body)/4, tokens))
}
