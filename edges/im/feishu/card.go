package feishu

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/parley/parley/edges/im/connector"
)

type object = map[string]any

// card returns a message's content: a card of schema 2.0, as JSON.
func card(message connector.Outgoing) string {
	elements := []object{{"tag": "markdown", "content": markdown(message.Text)}}
	if id := message.ApprovalID; id != "" {
		button := func(label, look string, confirmed bool) object {
			return object{
				"tag": "button", "type": look, "text": object{"tag": "plain_text", "content": label},
				"behaviors": []object{{"type": "callback", "value": object{"approval": id, "confirmed": confirmed}}},
			}
		}
		elements = append(elements, button("Approve", "primary", true), button("Deny", "danger", false))
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(object{"schema": "2.0", "config": object{"update_multi": true}, "body": object{"elements": elements}}) // strings and bools
	return encoded.String()
}

var (
	// A card has no backslash escapes. Images and tables in it have limits, past which all of it is refused.
	escape = strings.NewReplacer("&#", "&#38;#", "<", "&#60;", "*", "&#42;", "~", "&#126;", "[", "&#91;", "]", "&#93;",
		"`", "&#96;", `\`, "&#92;", "|", "&#124;").Replace
	// Entities are not decoded in code.
	atTag = regexp.MustCompile(`(?i)<(at\b)`)
	marks = connector.Marks{Bold: "**", Italic: "*", Strike: "~~"}
)

func markdown(text connector.Text) string {
	var marked strings.Builder
	for i, span := range text {
		switch {
		case span.Style == connector.Block:
			if all := marked.String(); all != "" && !strings.HasSuffix(all, "\n") {
				marked.WriteString("\n")
			}
			marked.WriteString(connector.Fenced(span.Language, disarm(span.Text)))
		case span.Style == connector.Code && !strings.Contains(span.Text, "`"):
			marked.WriteString("`" + disarm(span.Text) + "`")
		case span.URL != "":
			marked.WriteString(marks.Around("["+strings.ReplaceAll(escape(span.Text), "\n", " ")+"]("+span.URL+")", span.Style))
		default:
			escaped := escape(span.Text)
			if words, ok := strings.CutSuffix(escaped, "!"); ok && i+1 < len(text) && text[i+1].URL != "" {
				escaped = words + "&#33;" // or the link would be an image
			}
			marked.WriteString(marks.Around(escaped, span.Style))
		}
	}
	return strings.Trim(marked.String(), "\n")
}

func disarm(code string) string { return atTag.ReplaceAllString(code, "<"+connector.Joiner+"$1") }
