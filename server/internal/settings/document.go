package settings

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// A document is the text of a settings file under edit. Each edit splices the text, so everything
// around it stays as its author wrote it: comments, order, indentation and line endings.
//
// A path is a list of keys. Values are JSON text. The text must be free of duplicate keys.
type document struct {
	text []byte
	root node
	// err is set when an edit left text that does not parse. Later edits then do nothing.
	err error
}

func newDocument(text []byte) *document {
	doc := &document{}
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}\n")
	}
	doc.splice(0, 0, string(text))
	return doc
}

func (doc *document) splice(start, end int, with string) {
	if doc.err != nil {
		return
	}
	text := slices.Concat(doc.text[:start], []byte(with), doc.text[end:])
	root, err := hujson.Parse(append(slices.Clip(text), '\n'))
	if doc.err = err; err == nil {
		doc.text, doc.root = text, root
	}
}

// find returns the value at a path, or nil.
func find(v *node, path ...string) *node {
	for _, key := range path {
		items := itemsOf(v)
		i := slices.IndexFunc(items, func(it item) bool { return it.first != it.value && stringOf(it.first) == key })
		if i < 0 {
			return nil
		}
		v = items[i].value
	}
	return v
}

// An item is a member of an object, which starts with its key, or an element of a list.
type item struct{ first, value *node }

func itemsOf(v *node) (items []item) {
	if v == nil {
		return nil
	}
	switch value := v.Value.(type) {
	case *hujson.Object:
		for i := range value.Members {
			items = append(items, item{&value.Members[i].Name, &value.Members[i].Value})
		}
	case *hujson.Array:
		for i := range value.Elements {
			items = append(items, item{&value.Elements[i], &value.Elements[i]})
		}
	}
	return items
}

// comma returns the offset of the comma after an item, or -1.
func (doc *document) comma(it item) int {
	if at := it.value.EndOffset + len(it.value.AfterExtra); doc.text[at] == ',' {
		return at
	}
	return -1
}

func (doc *document) source(v *node) string { return string(doc.text[v.StartOffset:v.EndOffset]) }

func quote(text string) string { return string(hujson.String(text)) }

// set gives a path its value, and makes the objects that lead to it.
func (doc *document) set(value string, path ...string) {
	if v := find(&doc.root, path...); v != nil {
		doc.splice(v.StartOffset, v.EndOffset, value)
		return
	}
	parent, key := path[:len(path)-1], path[len(path)-1]
	doc.insert(doc.ensure("{}", parent...), quote(key)+": "+value)
}

// ensure returns the object or list at a path, after putting empty there if anything else is.
func (doc *document) ensure(empty string, path ...string) *node {
	if v := find(&doc.root, path...); v == nil || byte(v.Value.Kind()) != empty[0] {
		doc.set(empty, path...)
	}
	return find(&doc.root, path...)
}

// add appends a string to the list at a path, unless it is there.
func (doc *document) add(text string, path ...string) {
	if list := doc.ensure("[]", path...); !slices.ContainsFunc(itemsOf(list), func(it item) bool { return stringOf(it.value) == text }) {
		doc.insert(list, quote(text))
	}
}

// insert appends an item to an object or list, laid out like the items before it.
func (doc *document) insert(container *node, text string) {
	if doc.err != nil {
		return
	}
	newline := "\n"
	if bytes.Contains(doc.text, []byte("\r\n")) {
		newline = "\r\n"
	}
	items, closer := itemsOf(container), container.EndOffset-1
	// The item goes after any comment at the end of the container.
	at := len(bytes.TrimRight(doc.text[:closer], " \t\r\n"))
	outer, closerAlone := doc.indent(container.StartOffset), bytes.Contains(doc.text[at:closer], []byte("\n"))
	if len(items) == 0 {
		doc.splice(at, closer, newline+outer+doc.step()+text+newline+outer)
		return
	}
	last := items[len(items)-1]
	if bytes.Contains(last.first.BeforeExtra, []byte("\n")) || closerAlone {
		text = newline + doc.indent(last.first.StartOffset) + text
	} else {
		text = " " + text
	}
	if doc.comma(last) >= 0 {
		doc.splice(at, at, text+",")
		return
	}
	doc.splice(last.value.EndOffset, at, ","+string(doc.text[last.value.EndOffset:at])+text)
}

// indent returns the white space that starts the line of an offset.
func (doc *document) indent(offset int) string {
	line := doc.text[bytes.LastIndexByte(doc.text[:offset], '\n')+1 : offset]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}

// step returns one level of the file's indentation.
func (doc *document) step() string {
	if items := itemsOf(&doc.root); len(items) > 0 && doc.indent(items[0].first.StartOffset) != "" {
		return doc.indent(items[0].first.StartOffset)
	}
	return "  "
}

// unset removes a key, if it is there.
func (doc *document) unset(path ...string) {
	doc.remove(func(key string) bool { return key == path[len(path)-1] }, path[:len(path)-1]...)
}

// remove takes the matching strings out of the list at a path, or the matching keys out of an object.
// It keeps the comments beside them, and reports whether any matched.
func (doc *document) remove(matches func(string) bool, path ...string) (found bool) {
	for doc.err == nil {
		items := itemsOf(find(&doc.root, path...))
		i := slices.IndexFunc(items, func(it item) bool { return matches(stringOf(it.first)) })
		if i < 0 {
			break
		}
		found = true
		start, end, comma := items[i].first.StartOffset, items[i].value.EndOffset, doc.comma(items[i])
		kept := ""
		if comma >= 0 {
			kept, end = strings.TrimLeft(string(doc.text[end:comma]), " \t"), comma+1
		}
		before := bytes.TrimRight(doc.text[:start], " \t")
		after := bytes.TrimLeft(doc.text[end:], " \t")
		switch startsLine := bytes.HasSuffix(before, []byte("\n")); {
		case kept != "":
		case startsLine && (after[0] == '\r' || after[0] == '\n'):
			start, end = len(before), end+bytes.IndexByte(doc.text[end:], '\n')+1
		case startsLine || i == 0 && comma >= 0:
			end = len(doc.text) - len(after)
		default:
			start = len(before)
		}
		if comma < 0 && i > 0 {
			// The item before is now the last, in a list that had no trailing comma.
			previous := doc.comma(items[i-1])
			start, kept = previous, string(doc.text[previous+1:start])
		}
		doc.splice(start, end, kept)
	}
	return found
}
