package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/parley/parley/actors/chat"
)

const (
	wordGap   = 15 * time.Millisecond
	signature = "\n\n*This is the demo's scripted model, not a real one.*"
	help      = "I follow a short script. Try one of these:\n\n" +
		"- **Which customers match acme?** runs a read at once.\n" +
		"- **Archive the acme customers** stops for your approval.\n" +
		"- **Show the orders** returns a table.\n" +
		"- **Refund order 1002** needs a second person, Mei."
)

var (
	knownName   = regexp.MustCompile(`acme|blue harbor|青松`)
	orderNumber = regexp.MustCompile(`\d{4}`)
)

// scripted picks tools by keywords.
type scripted struct{}

func (scripted) Complete(ctx context.Context, prompt *chat.Prompt, emit func(chat.Piece)) (*chat.Completion, error) {
	text, tool, in := decide(prompt.Messages)
	completion := &chat.Completion{Finish: chat.FinishStop}
	if tool == "" {
		text += signature
	} else {
		arguments, _ := json.Marshal(in)
		completion.Calls = []chat.RawCall{{Name: tool, Arguments: string(arguments)}}
	}
	for _, message := range prompt.Messages {
		completion.Usage.InputTokens += int64(1 + len(message.Text)/4)
	}
	for word := range strings.SplitAfterSeq(text, " ") {
		emit(chat.Piece{Text: word})
		completion.Usage.OutputTokens++
		select {
		case <-time.After(wordGap):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return completion, nil
}

func decide(messages []chat.PromptMessage) (text, tool string, in input) {
	var asked string
	for _, message := range slices.Backward(messages) {
		if message.Role == chat.RoleUser {
			asked = strings.ToLower(message.Text)
			break
		}
	}
	says := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(asked, word) })
	}
	archiving, keyword := says("archive", "归档"), knownName.FindString(asked)
	switch last := messages[len(messages)-1]; {
	case last.Role == chat.RoleTool:
		return report(last, archiving)
	case says("refund", "退款"):
		if in.OrderID, _ = strconv.Atoi(orderNumber.FindString(asked)); in.OrderID == 0 {
			in.OrderID = 1002
		}
		return "I will ask for that refund. ", "order_refund", in
	case archiving && keyword == "":
		return "Looking up the Acme customers first. ", "customer_query", input{Keyword: "acme"}
	case says("order", "订单") && !archiving:
		return "Looking up the orders. ", "order_query", input{Keyword: keyword}
	case says("customer", "客户") || keyword != "":
		return "Looking up the customers. ", "customer_query", input{Keyword: keyword}
	default:
		return help, "", in
	}
}

func report(message chat.PromptMessage, archiving bool) (text, tool string, in input) {
	result := gjson.Parse(message.Text)
	if edited := result.Get("result"); edited.Exists() {
		result = edited
	}
	switch records := result.Get("data").Array(); {
	case message.Failed:
		return "That did not work. " + result.Get("error").Str, "", in
	case result.Get("archived").Exists():
		return fmt.Sprintf("Done. I archived **%d** customer(s).", result.Get("archived").Int()), "", in
	case result.Get("refundedUsd").Exists():
		return fmt.Sprintf("Done. **$%.2f** is on its way back.", result.Get("refundedUsd").Float()), "", in
	case archiving && len(records) > 0:
		for _, record := range records {
			in.IDs = append(in.IDs, int(record.Get("id").Int()))
		}
		return fmt.Sprintf("%d customers match, and I am ready to archive them. ", len(records)), "customer_archive", in
	default:
		text = fmt.Sprintf("I found **%d**:\n", len(records))
		for _, record := range records {
			text += fmt.Sprintf("\n- `%d` %s%s, %s", record.Get("id").Int(), record.Get("name").Str, record.Get("customer").Str, record.Get("status").Str)
		}
		return text, "", in
	}
}
