// Package markdown turns untrusted Markdown into HTML that runs nothing and loads nothing.
package markdown

import (
	"regexp"
	"strings"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

var (
	safeLink = regexp.MustCompile(`^(?i:https?://|mailto:)`)
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// The two HTML parsers are left out, so that a tag is shown as it was written.
var converter = goldmark.New(
	goldmark.WithParser(parser.NewParser(
		parser.WithBlockParsers(inOrder(
			parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), parser.NewListParser(), parser.NewListItemParser(),
			parser.NewCodeBlockParser(), parser.NewATXHeadingParser(), parser.NewFencedCodeBlockParser(), parser.NewBlockquoteParser(),
			parser.NewParagraphParser())...),
		parser.WithInlineParsers(inOrder(
			meter{}, parser.NewCodeSpanParser(), parser.NewLinkParser(), parser.NewAutoLinkParser(), parser.NewEmphasisParser())...),
		parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
	)),
	goldmark.WithExtensions(
		extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
		extension.Strikethrough, extension.Linkify, extension.TaskList),
	goldmark.WithRendererOptions(html.WithHardWraps()),
)

func inOrder(parsers ...any) (ordered []util.PrioritizedValue) {
	for i, value := range parsers {
		ordered = append(ordered, util.Prioritized(value, 100*(i+1)))
	}
	return ordered
}

// Render returns the HTML, or false if the text is past a limit or the deadline.
func Render(markdown string, deadline time.Time) (rendered string, ok bool) {
	markdown = lineEnds.Replace(markdown)
	if len(markdown) > maxBytes || mostCells(markdown) > maxCells {
		return "", false
	}
	defer func() {
		if reason := recover(); reason != nil && reason != (spent{}) {
			panic(reason)
		}
	}()
	source := []byte(markdown)
	b := &budget{Reader: text.NewReader(source), context: parser.NewContext(), deadline: deadline, room: maxGrowth * (len(source) + 1024)}
	b.context.Set(budgetKey, b)
	document := converter.Parser().Parse(b, parser.WithContext(b.context))
	disarm(document, source)
	err := converter.Renderer().Render(b, source, document)
	return b.html.String(), err == nil
}

// disarm makes images links, and makes links text unless they lead to the web or to mail.
func disarm(parent ast.Node, source []byte) {
	for child := parent.FirstChild(); child != nil; {
		next := child.NextSibling()
		disarm(child, source)
		switch node := child.(type) {
		case *ast.FencedCodeBlock:
			node.Info = nil // it would become a class of the writer's choosing
		case *ast.Link:
			relink(node, node.Destination)
		case *ast.Image:
			if !node.HasChildren() {
				node.AppendChild(node, ast.NewString(node.Destination))
			}
			relink(node, node.Destination)
		case *ast.AutoLink:
			if node.AutoLinkType == ast.AutoLinkEmail || safeLink.Match(node.URL(source)) {
				leaveThePage(node)
			} else {
				parent.ReplaceChild(parent, node, ast.NewString(node.Label(source)))
			}
		}
		child = next
	}
}

// relink replaces a node with its content, inside a link if the destination is safe.
func relink(node ast.Node, destination []byte) {
	parent := node.Parent()
	var link *ast.Link
	if safeLink.Match(destination) {
		link = ast.NewLink()
		link.Destination, link.Title = destination, destination // the tooltip tells where it really leads
		leaveThePage(link)
		parent.InsertBefore(parent, node, link)
	}
	for content := node.FirstChild(); content != nil; content = node.FirstChild() {
		if link != nil {
			link.AppendChild(link, content)
		} else {
			parent.InsertBefore(parent, node, content)
		}
	}
	parent.RemoveChild(parent, node)
}

func leaveThePage(link ast.Node) {
	link.SetAttributeString("target", "_blank")
	link.SetAttributeString("rel", "noopener noreferrer")
}
