package markdown_test

import (
	"strings"
	"testing"
	"time"

	"github.com/parley/parley/edges/console/markdown"
)

func render(text string) (string, bool) { return markdown.Render(text, time.Now().Add(time.Minute)) }

func TestOnlyHarmlessHTMLComesOut(t *testing.T) {
	const away = ` target="_blank" rel="noopener noreferrer"`
	for text, want := range map[string]string{
		"**a** ~~b~~ `<c>`\r\nd":             "<p><strong>a</strong> <del>b</del> <code>&lt;c&gt;</code><br>d</p>",
		"<script>alert(1)</script>":          "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>",
		"a <img src=x onerror=y>":            "<p>a &lt;img src=x onerror=y&gt;</p>",
		`[a](https://a.test "b")`:            `<p><a href="https://a.test" title="https://a.test"` + away + ">a</a></p>",
		"![a](HTTP://a.test/p)":              `<p><a href="HTTP://a.test/p" title="HTTP://a.test/p"` + away + ">a</a></p>",
		"see https://a.test":                 `<p>see <a href="https://a.test"` + away + ">https://a.test</a></p>",
		"[*a*](javascript:b) [c](/api/d)":    "<p><em>a</em> c</p>",
		"[a](&#106;avascript:b) [c](//d)":    "<p>a c</p>",
		"[a]\n\n[a]: data:text/html,b":       "<p>a</p>",
		"![](data:image/png,a) <ms-word:b>":  "<p>data:image/png,a ms-word:b</p>",
		"![![a](x:y)](x:z)":                  "<p>a</p>",
		"```a&#32;button\n<b>\n```":          "<pre><code>&lt;b&gt;</code></pre>",
		"| a |\n|--:|\n| 1 |":                `<table><thead><tr><th align="right">a</th></tr></thead><tbody><tr><td align="right">1</td></tr></tbody></table>`,
		`[a](https://a.test/"onclick="b) 你好`: `<p><a href="https://a.test/%22onclick=%22b" title="https://a.test/&quot;onclick=&quot;b"` + away + ">a</a> 你好</p>",
	} {
		if got, _ := render(text); strings.ReplaceAll(got, "\n", "") != want {
			t.Errorf("%q:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestCostlyShapesAreRefusedAndLongAnswersAreNot(t *testing.T) {
	repeat := strings.Repeat
	for name, text := range map[string]string{
		"length":     repeat("word ", 30_000),
		"quotes":     repeat(">", 50_000),
		"lists":      repeat("- ", 20_000) + "a",
		"brackets":   repeat("[a](", 20_000),
		"emphasis":   repeat("*a_ ", 20_000),
		"cells":      repeat("a|", 10_000) + "\r" + repeat("-|", 10_000) + repeat("\ra", 10_000),
		"references": "[a]: https://a.test/" + repeat("b", 50_000) + repeat("\n\n[a]", 10_000),
	} {
		if _, ok := render(text); ok {
			t.Errorf("%s: rendered", name)
		}
	}
	long := repeat("## Part\n\nSome **bold** text and a [link](https://a.test).\n\n- one\n  - two\n\n", 500) + "|a|b|\n|-|-|\n" + repeat("|**1**|2|\n", 2000)
	if _, ok := render(long); !ok {
		t.Error("a long answer was refused")
	}
	if _, ok := markdown.Render("a", time.Now().Add(-time.Second)); ok {
		t.Error("rendered after the deadline")
	}
}
