package connector_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/parley/parley/edges/im/connector"
	. "github.com/parley/parley/testkit"
)

func TestMarkdown(t *testing.T) {
	type text = connector.Text
	for source, want := range map[string]text{
		"# Title\r\n\r\nplain":            {{Text: "Title", Style: connector.Bold}, {Text: "\n\nplain"}},
		"***both*** ~~gone~~":             {{Text: "both", Style: connector.Bold | connector.Italic}, {Text: " "}, {Text: "gone", Style: connector.Strike}},
		"3. a\n   - b\n4. c":              {{Text: "3. a\n  • b\n4. c"}},
		"a \\* b &amp; <b>c</b> `\\*`":    {{Text: "a * b & <b>c</b> "}, {Text: `\*`, Style: connector.Code}},
		"```go\nx := 1\n\n\ty()":          {{Text: "x := 1\n\n\ty()", Style: connector.Block, Language: "go"}},
		"```<at>\nx\n```":                 {{Text: "x", Style: connector.Block}},
		"| a |\n|---|\n| 1 |":             {{Text: "| a |\n|---|\n| 1 |", Style: connector.Block}},
		"[a](https://x.example/a|b(c))":   {{Text: "a", URL: "https://x.example/a%7Cb%28c%29"}},
		"![](https://x.example/i.png)":    {{Text: "https://x.example/i.png", URL: "https://x.example/i.png"}},
		"[a](tg://user?id=1) [b](!here)":  {{Text: "a b"}},
		"> quoted\n\n<div>\nhtml\n</div>": {{Text: "▎quoted\n\n<div>\nhtml\n</div>"}},
	} {
		Equal(t, source, connector.Markdown(source), want)
	}
}

func TestTangledMarkdownStaysText(t *testing.T) {
	for _, unit := range []string{">", "- 1. ", "[a](", "*a_ ", "*a_\n", "["} {
		source := strings.Repeat(unit, 20_000) + "**a**"
		Equal(t, unit, connector.Markdown(source), connector.Plain(source))
	}
}

func TestReferencesCannotMultiplyAnAnswer(t *testing.T) {
	for _, use := range []string{"[][a]\n\n", "[a]\n\n"} {
		source := strings.Repeat(use, 1000) + "[a]: https://x.example/" + strings.Repeat("x", 900)
		Equal(t, use, slices.Equal(connector.Markdown(source), connector.Plain(source)), true)
	}
	Equal(t, "a reference", connector.Markdown("[a]\n\n[a]: https://x.example")[0], connector.Span{Text: "a", URL: "https://x.example"})
}

func split(text connector.Text, limit int) (parts []string) {
	for from := 0; ; {
		part, next := text.Next(from, func(part connector.Text) bool { return len(part.String()) <= limit })
		if parts, from = append(parts, part.String()), next; next == 0 {
			return parts
		}
	}
}

func TestSplitsFallAtTheBestBoundary(t *testing.T) {
	for source, want := range map[string][]string{
		"first paragraph here\n\nsecond\nparagraph":   {"first paragraph here\n\n", "second\nparagraph"},
		"some words that go on and on and on":         {"some words that go on and on ", "and on"},
		"第一句话到这里。第二句话":                                {"第一句话到这里。", "第二句话"},
		"code:\n```\nfirst line\nsecond line\n3\n```": {"code:\n\n", "first line\nsecond line\n3"},
	} {
		Equal(t, source, split(connector.Markdown(source), 30), want)
	}
}

func TestSplittingLosesNothingAndBreaksNoCharacter(t *testing.T) {
	characters := []string{"a", "汉", "𠀀", "e\u0301", "👍🏽", "👩\u200d💻", "❤\ufe0f", "x🇯🇵"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var all strings.Builder
		boundaries := map[int]bool{}
		for range 1 + random.IntN(200) {
			character := characters[random.IntN(len(characters))]
			boundaries[all.Len()+1] = character[0] == 'x'
			all.WriteString(character)
			boundaries[all.Len()] = true
		}
		limit, offset := 30+random.IntN(50), 0
		parts := split(connector.Plain(all.String()), limit)
		Equal(t, "the parts, joined", strings.Join(parts, ""), all.String())
		for _, part := range parts {
			if offset += len(part); len(part) > limit || !utf8.ValidString(part) || !boundaries[offset] {
				t.Fatalf("with a limit of %d, a part is %q", limit, part)
			}
		}
	}
}
