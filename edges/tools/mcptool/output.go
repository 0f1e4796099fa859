package mcptool

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley/parley/actors/chat"
)

// outputOf prefers structured content, which the protocol says the text repeats.
func outputOf(result *mcp.CallToolResult, limit int) chat.Output {
	var output chat.Output
	switch {
	case result.NeedsInput() || result.InputRequests != nil:
		return chat.Output{Failure: "The tool asked for more input, which Parley cannot give."}
	case result.IsError:
		return failure(textOf(result.Content), limit)
	case result.StructuredContent != nil:
		leaveOutBinary(result.StructuredContent)
		output.Body, _ = json.Marshal(result.StructuredContent) // it was just decoded
		output.Structured = string(output.Body) != "null"
	}
	if !output.Structured {
		output.Body = []byte(textOf(result.Content))
	}
	output.Truncated, output.Body = len(output.Body) > limit, output.Body[:min(len(output.Body), limit)]
	return output
}

func failure(reason string, limit int) chat.Output {
	return chat.Output{Failure: cmp.Or(reason[:min(len(reason), limit)], "The tool failed and gave no reason."), Truncated: len(reason) > limit}
}

func textOf(content []mcp.Content) string {
	var lines []string
	for _, part := range content {
		switch part := part.(type) {
		case *mcp.TextContent:
			lines = append(lines, part.Text)
		case *mcp.ImageContent:
			lines = append(lines, summary(part.MIMEType, len(part.Data)))
		case *mcp.AudioContent:
			lines = append(lines, summary(part.MIMEType, len(part.Data)))
		case *mcp.ResourceLink:
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("[link to %s: %s] %s", part.Name, part.URI, part.Description)))
		case *mcp.EmbeddedResource:
			if r := part.Resource; r != nil && len(r.Blob) > 0 {
				lines = append(lines, r.URI+" "+summary(r.MIMEType, len(r.Blob)))
			} else if r != nil {
				lines = append(lines, r.Text)
			}
		}
	}
	return strings.Join(lines, "\n")
}

func summary(mimeType string, size int) string {
	return fmt.Sprintf("[%d bytes of %s, not shown]", size, cmp.Or(mimeType, "binary data"))
}

// leaveOutBinary summarises the content blocks that servers copy into structured content.
func leaveOutBinary(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			leaveOutBinary(item)
		}
	case map[string]any:
		kind, _ := value["type"].(string)
		mimeType, _ := value["mimeType"].(string)
		for key, field := range value {
			encoded, isText := field.(string)
			if isText && (key == "data" && mimeType != "" && (kind == "image" || kind == "audio" || kind == "blob") || key == "blob" && value["uri"] != nil) {
				value[key] = summary(mimeType, base64.RawStdEncoding.DecodedLen(len(strings.TrimRight(encoded, "="))))
			}
			leaveOutBinary(field)
		}
	}
}
