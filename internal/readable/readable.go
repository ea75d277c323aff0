// Package readable turns what a web server sends into text for a model.
package readable

import (
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
)

// Each of these keeps the Markdown, and the work of making it, in proportion to the page.
const (
	maxIndents   = 8
	maxColumns   = 40
	maxSpan      = 8
	maxLinkBytes = 1024
)

var (
	unseen    = []string{"script", "style", "template", "svg", "canvas", "iframe", "object", "noscript"}
	furniture = []string{"nav", "footer", "dialog", "input", "textarea", "link", "meta"}
	indenting = []string{"ul", "ol", "blockquote", "table"}
)

func convert(page io.Reader, address *url.URL) (title, text string) {
	document, err := html.Parse(page)
	if err != nil {
		return "", ""
	}
	if found := first(document, "title"); found != nil {
		title = strings.Join(strings.Fields(dom.CollectText(found)), " ")
	}
	if found := first(document, "base"); found != nil {
		if stated, err := address.Parse(dom.GetAttributeOr(found, "href", "")); err == nil {
			address = stated
		}
	}
	tidy(document, address, 0)
	if main := first(document, "main"); main != nil && strings.TrimSpace(dom.CollectText(main)) != "" {
		document = main
	}
	// Escaping takes quadratic time on a run of brackets, and a model reads better without it.
	markdown, err := converter.NewConverter(converter.WithEscapeMode(converter.EscapeModeDisabled), converter.WithPlugins(
		base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(),
		table.NewTablePlugin(table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal), table.WithHeaderPromotion(true)),
	)).ConvertNode(document)
	if err != nil {
		return title, ""
	}
	return title, string(markdown)
}

func first(root *html.Node, name string) *html.Node {
	return dom.FindFirstNode(root, func(node *html.Node) bool { return node.Type == html.ElementNode && node.Data == name })
}

// tidy drops what a reader would not see or want, and flattens what would make the Markdown explode.
func tidy(node *html.Node, address *url.URL, indents int) {
	if node.Type == html.ElementNode {
		if slices.Contains(indenting, node.Data) {
			if indents++; indents > maxIndents || node.Data == "table" && isWide(node) {
				node.Data = "div"
			}
		}
		node.Attr = slices.DeleteFunc(node.Attr, func(attribute html.Attribute) bool {
			span, _ := strconv.Atoi(strings.TrimSpace(attribute.Val))
			return strings.HasSuffix(attribute.Key, "span") && span > maxSpan
		})
		for i, attribute := range node.Attr {
			if attribute.Key == "href" || attribute.Key == "src" {
				node.Attr[i].Val = absolute(address, attribute.Val)
			}
		}
	}
	for _, child := range dom.AllChildNodes(node) {
		if isClutter(child) {
			node.RemoveChild(child)
		} else {
			tidy(child, address, indents)
		}
	}
	joinTexts(node)
}

// joinTexts merges the texts that removals have left side by side, which the converter would do in quadratic time.
func joinTexts(parent *html.Node) {
	for node := parent.FirstChild; node != nil; node = node.NextSibling {
		if node.Type != html.TextNode {
			continue
		}
		texts := []string{node.Data}
		for next := node.NextSibling; next != nil && next.Type == html.TextNode; next = node.NextSibling {
			texts = append(texts, next.Data)
			parent.RemoveChild(next)
		}
		node.Data = strings.Join(texts, "")
	}
}

func isWide(table *html.Node) bool {
	return dom.ContainsNode(table, func(row *html.Node) bool { return row.Data == "tr" && len(dom.AllChildElements(row)) > maxColumns })
}

func isClutter(node *html.Node) bool {
	if node.Type != html.ElementNode {
		return node.Type == html.CommentNode
	}
	_, hidden := dom.GetAttribute(node, "hidden")
	style := strings.ToLower(strings.ReplaceAll(dom.GetAttributeOr(node, "style", ""), " ", ""))
	return hidden || strings.Contains(style, "display:none") || dom.GetAttributeOr(node, "role", "") == "navigation" ||
		slices.Contains(unseen, node.Data) || slices.Contains(furniture, node.Data)
}

// absolute returns "" for a link that is of no use to a reader, such as an inline image or a script.
func absolute(address *url.URL, link string) string {
	if len(address.Path)+len(address.RawQuery) > maxLinkBytes {
		address = &url.URL{Scheme: address.Scheme, Host: address.Host}
	}
	whole, err := address.Parse(strings.TrimSpace(link))
	if err != nil || !slices.Contains([]string{"http", "https", "mailto", "tel"}, whole.Scheme) || len(whole.String()) > maxLinkBytes {
		return ""
	}
	return whole.String()
}
