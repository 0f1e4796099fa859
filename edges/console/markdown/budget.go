package markdown

import (
	"strings"
	"time"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// Some Markdown takes time or memory in the square of its length. These limits are far above what people and models write.
const (
	maxBytes  = 128 << 10
	maxCells  = 100_000
	maxDepth  = 32   // blocks within blocks
	maxMarks  = 2000 // brackets and emphasis marks in one paragraph
	maxGrowth = 16   // bytes of HTML for a byte of Markdown
)

// spent is the panic that leaves goldmark, which has no other way to be stopped.
type spent struct{}

var budgetKey = parser.NewContextKey()

// A budget is goldmark's reader and writer for one text, and stops it at a limit.
type budget struct {
	text.Reader
	context  parser.Context
	deadline time.Time
	block    ast.Node
	marks    int
	html     strings.Builder
	room     int
}

func (b *budget) stopIf(past bool) {
	if past || time.Now().After(b.deadline) {
		panic(spent{})
	}
}

func (b *budget) PeekLine() ([]byte, text.Segment) {
	b.stopIf(len(b.context.OpenedBlocks()) > maxDepth)
	return b.Reader.PeekLine()
}

func (b *budget) Write(html []byte) (int, error) {
	b.stopIf(b.html.Len()+len(html) > b.room)
	return b.html.Write(html)
}

// meter is an inline parser that parses nothing. It sees each mark first, and charges for it.
type meter struct{}

func (meter) Trigger() []byte { return []byte(" *_~[]<`(") }

func (meter) Parse(block ast.Node, reader text.Reader, context parser.Context) ast.Node {
	b := context.Get(budgetKey).(*budget)
	if block != b.block {
		b.block, b.marks = block, 0
	}
	if strings.IndexByte("*_~[]", reader.Peek()) >= 0 {
		b.marks++
	}
	b.stopIf(b.marks > maxMarks)
	return nil
}

// mostCells bounds the cells of the text's tables, whose short rows are padded to the width of the header.
func mostCells(markdown string) (cells int) {
	width := 0
	for line := range strings.SplitSeq(markdown, "\n") {
		if width = max(width, strings.Count(line, "|")); strings.Trim(line, " \t") == "" {
			width = 0
		}
		cells += width
	}
	return cells
}
