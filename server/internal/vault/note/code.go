package note

import (
	"bytes"
	"slices"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// A codeFinder says which parts of a Markdown text are code. It parses the text once, and only if it must.
type codeFinder struct {
	text   []byte
	parsed bool
	code   []text.Segment
}

// holds reports whether the byte at offset is in a code span or a fenced block. Indented text is
// not taken for code: outliners and pasted text indent prose, and a tag missed there would be a leak.
func (c *codeFinder) holds(offset int) bool {
	if !c.parsed {
		if before := c.text[:offset]; bytes.IndexByte(before, '`') < 0 && !bytes.Contains(before, []byte("~~~")) {
			return false
		}
		c.parse()
	}
	return slices.ContainsFunc(c.code, func(s text.Segment) bool { return s.Start <= offset && offset < s.Stop })
}

func (c *codeFinder) parse() {
	c.parsed = true
	markdown := parser.NewParser(
		parser.WithBlockParsers(parser.DefaultBlockParsers()...),
		parser.WithInlineParsers(util.Prioritized(parser.NewCodeSpanParser(), 100)),
	)
	// The visitor returns no error, so neither does the walk.
	_ = ast.Walk(markdown.Parse(text.NewReader(c.text)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.FencedCodeBlock:
			c.code = append(c.code, node.Lines().Sliced(0, node.Lines().Len())...)
		case *ast.Text:
			if node.Parent().Kind() == ast.KindCodeSpan {
				c.code = append(c.code, node.Segment)
			}
		}
		return ast.WalkContinue, nil
	})
}
