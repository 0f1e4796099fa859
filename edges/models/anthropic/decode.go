package anthropic

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/models"
)

// The kinds of content block.
const (
	plainText = "text"
	thinking  = "thinking"
	redacted  = "redacted_thinking"
	toolUse   = "tool_use"
)

// contentField names what each kind of delta adds to its block.
var contentField = map[string]string{"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "partial_json"}

// decoder reads the events of one reply.
type decoder struct {
	completion chat.Completion
	uncached   int64
	blocks     []*block
	kept       int

	pattern      models.Pattern
	patternBlock *block
}

type block struct {
	index              int64
	kind, name, input  string
	content, signature []byte
}

// NewDecoder returns a decoder for one reply.
func NewDecoder() models.Decoder { return &decoder{} }

// Decode implements models.Decoder.
func (d *decoder) Decode(data []byte, into *models.Gathered) (end bool, err error) {
	if d.kept > models.MaxKeptBytes || len(d.blocks) > models.MaxParts {
		return false, models.ErrTooMuch
	}
	if b := d.patternBlock; b != nil {
		target := b.target(into)
		if from := len(*target); d.pattern.Append(target, data) {
			d.keep(b, target, from)
			return false, nil
		}
		d.patternBlock = nil
	}
	if string(data) == "[DONE]" { // some gateways add it
		return true, nil
	}
	line := string(data)
	if !gjson.Valid(line) {
		return false, models.ErrNotJSON
	}
	switch event := gjson.Parse(line); event.Get("type").Str {
	case "content_block_delta":
		d.addDelta(line, event, into)
	case "content_block_start":
		d.start(event.Get("index").Int(), event.Get("content_block"), into)
	case "message_start":
		d.count(event.Get("message.usage"))
	case "message_delta":
		d.stop(event.Get("delta"), event.Get("usage"))
	case "message": // not streamed
		for i, content := range event.Get("content").Array() {
			d.start(int64(i), content, into)
		}
		d.stop(event, event.Get("usage"))
	case "message_stop":
		return true, nil
	case "error":
		return false, models.Reported(event.Get("error").Raw)
	}
	return false, nil
}

// target is where a block's content is decoded to: what is streamed, or else the block.
func (b *block) target(into *models.Gathered) *[]byte {
	switch b.kind {
	case plainText:
		return &into.Text
	case thinking:
		return &into.Thinking
	default:
		return &b.content
	}
}

// keep notes what was added to the target past from, since a signed reply must go back whole.
func (d *decoder) keep(b *block, target *[]byte, from int) {
	if d.kept += len(*target) - from; target != &b.content {
		b.content = append(b.content, (*target)[from:]...)
	}
}

func (d *decoder) add(b *block, value gjson.Result, into *models.Gathered) {
	if target := b.target(into); target != &b.content {
		*target = models.AppendText(*target, value)
	}
	b.content, d.kept = models.AppendText(b.content, value), d.kept+len(value.Raw)
}

func (d *decoder) start(index int64, content gjson.Result, into *models.Gathered) {
	b := &block{index: index, kind: content.Get("type").Str}
	d.blocks, d.kept = append(d.blocks, b), d.kept+len(content.Raw)
	switch b.kind {
	case toolUse:
		b.name, b.input = content.Get("name").Str, content.Get("input").Raw
	case redacted:
		d.add(b, content.Get("data"), into)
	case plainText, thinking:
		d.add(b, content.Get(b.kind), into)
		b.signature = models.AppendText(nil, content.Get("signature"))
	}
}

func (d *decoder) addDelta(line string, event gjson.Result, into *models.Gathered) {
	index, delta := event.Get("index").Int(), event.Get("delta")
	at := slices.IndexFunc(d.blocks, func(b *block) bool { return b.index == index })
	if at < 0 {
		return
	}
	b, kind := d.blocks[at], delta.Get("type").Str
	if kind == "signature_delta" {
		b.signature, d.kept = models.AppendText(b.signature, delta.Get("signature")), d.kept+len(line)
	} else if value := delta.Get(contentField[kind]); value.Type == gjson.String {
		d.add(b, value, into)
		d.pattern.Learn(line, value)
		d.patternBlock = b
	}
}

// count takes running totals, of which an event may carry only some.
func (d *decoder) count(usage gjson.Result) {
	u := &d.completion.Usage
	for key, value := range usage.ForEach {
		switch key.Str {
		case "input_tokens":
			d.uncached = cmp.Or(value.Int(), d.uncached)
		case "output_tokens":
			u.OutputTokens = cmp.Or(value.Int(), u.OutputTokens)
		case "cache_read_input_tokens":
			u.CacheReadTokens = cmp.Or(value.Int(), u.CacheReadTokens)
		case "cache_creation_input_tokens":
			u.CacheWriteTokens = cmp.Or(value.Int(), u.CacheWriteTokens)
		}
	}
	u.InputTokens = d.uncached + u.CacheReadTokens + u.CacheWriteTokens
}

func (d *decoder) stop(reason, usage gjson.Result) {
	d.count(usage)
	switch reason.Get("stop_reason").Str {
	case "":
	case "max_tokens", "model_context_window_exceeded", "pause_turn":
		d.completion.Finish = chat.FinishLength
	case "refusal":
		d.completion.Finish = chat.FinishFiltered
	case toolUse:
		d.completion.Finish = chat.FinishCalls
	default:
		d.completion.Finish = chat.FinishStop
	}
}

// Finish implements models.Decoder.
func (d *decoder) Finish() (*chat.Completion, error) {
	thought := false
	for _, b := range d.blocks {
		if thought = thought || b.kind == thinking || b.kind == redacted; b.kind == toolUse {
			d.completion.Calls = append(d.completion.Calls, chat.RawCall{Name: b.name, Arguments: cmp.Or(models.Valid(b.content), b.input)})
		}
	}
	if thought && len(d.completion.Calls) > 0 {
		d.completion.State = d.state()
	}
	if d.completion.Finish == "" {
		return &d.completion, models.ErrUnfinished
	}
	return &d.completion, nil
}

// state is the reply's blocks as they must go back, with a place held for each call.
func (d *decoder) state() []byte {
	state := new(models.Body).Raw("[")
	for _, b := range d.blocks {
		switch content := string(b.content); b.kind {
		case thinking:
			state.Item(`{"type":"thinking","thinking":`).Text(content).Raw(`,"signature":`).Text(string(b.signature)).Raw("}")
		case redacted:
			state.Item(`{"type":"redacted_thinking","data":`).Text(content).Raw("}")
		case plainText:
			writeText(state, content)
		case toolUse:
			state.Item(`{"type":"tool_use"}`)
		}
	}
	return state.Raw("]").Bytes
}
