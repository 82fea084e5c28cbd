package settings

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
)

// MaxSize is the size in bytes of the largest settings file that is read.
const MaxSize = 4 << 20

// maxBrackets bounds the parser's recursion, which has no limit of its own.
const maxBrackets = 50_000

// A node is a JSON value with its place in the text.
type node = hujson.Value

// A decoder reads the values of one file, and collects what is wrong with them.
type decoder struct {
	file string
	// newlines are the offsets of the text's line ends.
	newlines []int
	problems []Problem
	// lenient is set inside a value that only loosens, where a mistake is no reason to reject the file.
	lenient bool
	// rules are all that were read, for the checks that need the whole file.
	rules []placedRule
}

// parse returns the syntax tree of text, or nil when it has none. Blank text is an empty object.
func parse(file string, text []byte) (*decoder, *node) {
	d := &decoder{file: file}
	if len(text) > MaxSize || bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxBrackets {
		d.failf(&node{}, "the file is too large: the limits are %d MB and %d lists and objects", MaxSize>>20, maxBrackets)
		return d, nil
	}
	for i, b := range text {
		if b == '\n' {
			d.newlines = append(d.newlines, i)
		}
	}
	if !utf8.Valid(text) {
		at := bytes.IndexRune(text, utf8.RuneError)
		d.failf(&node{StartOffset: at, EndOffset: at + 1}, "this is not UTF-8 text: save the file as UTF-8")
		return d, nil
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return d, &node{Value: &hujson.Object{}}
	}
	// The parser wants a newline after a final comment.
	root, err := hujson.Parse(append(slices.Clip(text), '\n'))
	if err != nil {
		d.failSyntax(err, len(text))
		return d, nil
	}
	if root.Value.Kind() != '{' {
		d.failf(&root, "the file must hold one object, in { }")
		return d, nil
	}
	return d, &root
}

// failSyntax reports a parser's error, which carries its position only in its text.
func (d *decoder) failSyntax(err error, size int) {
	line, column := 1, 1
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &line, &column)
	at := column - 1
	if line-2 >= len(d.newlines) {
		at = size
	} else if line > 1 {
		at += d.newlines[line-2] + 1
	}
	at = max(0, min(at, size-1))
	cause := strings.TrimPrefix(err.Error(), fmt.Sprintf("hujson: line %d, column %d: ", line, column))
	d.failf(&node{StartOffset: at, EndOffset: at + 1}, "not valid JSON: %.200s", cause)
}

func (d *decoder) line(at *node) int {
	before, _ := slices.BinarySearch(d.newlines, at.StartOffset)
	return before + 1
}

func (d *decoder) report(at *node, severity Severity, message string) {
	d.problems = append(d.problems, Problem{d.file, d.line(at), at.StartOffset, at.EndOffset, severity, message})
}

// failf reports a value that cannot be used.
func (d *decoder) failf(at *node, format string, args ...any) {
	if d.lenient {
		d.warnf(at, format+"; it is skipped", args...)
		return
	}
	d.report(at, Error, fmt.Sprintf(format, args...))
}

func (d *decoder) warnf(at *node, format string, args ...any) {
	d.report(at, Warning, fmt.Sprintf(format, args...))
}

// leniently runs read with its failures turned into warnings, and reports whether it had no problem.
func (d *decoder) leniently(read func()) bool {
	was, before := d.lenient, len(d.problems)
	d.lenient = true
	read()
	d.lenient = was
	return len(d.problems) == before
}

// A field is a key that an object may have.
type field struct {
	name string
	// restricts is set when losing the value to a misspelt key could allow more.
	restricts bool
	read      func(*node)
}

// The values of field.restricts.
const (
	restricts = true
	harmless  = false
)

// object reads an object with the given keys. A null is the same as a missing key.
func (d *decoder) object(v *node, fields ...field) {
	d.members(v, func(name string, key, value *node) {
		i := slices.IndexFunc(fields, func(f field) bool { return f.name == name })
		if i < 0 {
			d.unknownKey(name, key, value, fields)
		} else if value.Value.Kind() != 'n' {
			fields[i].read(value)
		}
	})
}

// members visits each member of an object. A second use of a key is a failure, because one would hide the other.
func (d *decoder) members(v *node, visit func(name string, key, value *node)) {
	object, ok := v.Value.(*hujson.Object)
	if !ok {
		d.failf(v, "expected an object, in { }")
		return
	}
	seen := make(map[string]*node, len(object.Members))
	for i := range object.Members {
		key, value := &object.Members[i].Name, &object.Members[i].Value
		name := stringOf(key)
		if first := seen[name]; first != nil {
			d.failf(key, "%q is already given on line %d: merge the two", name, d.line(first))
			continue
		}
		seen[name] = key
		visit(name, key, value)
	}
}

// list visits each element of an array.
func (d *decoder) list(v *node, visit func(*node)) {
	array, ok := v.Value.(*hujson.Array)
	if !ok {
		d.failf(v, "expected a list, in [ ]")
		return
	}
	for i := range array.Elements {
		visit(&array.Elements[i])
	}
}

// stringOf returns the text of a JSON string, and "" for any other value.
func stringOf(v *node) string {
	literal, _ := v.Value.(hujson.Literal)
	if literal.Kind() != '"' {
		return ""
	}
	if bytes.IndexByte(literal, '\\') < 0 {
		return string(literal[1 : len(literal)-1])
	}
	return literal.String()
}

func (d *decoder) text(v *node) string {
	if v.Value.Kind() != '"' {
		d.failf(v, "expected text, in double quotes")
	}
	return stringOf(v)
}

// word reads text that may not be blank. It returns "" after a failure.
func (d *decoder) word(v *node) string {
	text := d.text(v)
	if strings.TrimSpace(text) != "" {
		return text
	}
	if v.Value.Kind() == '"' {
		d.failf(v, "this may not be empty")
	}
	return ""
}

func (d *decoder) words(v *node) (words []string) {
	d.list(v, func(item *node) {
		if word := d.word(item); word != "" {
			words = append(words, word)
		}
	})
	return words
}

func (d *decoder) flag(v *node) bool {
	kind := v.Value.Kind()
	if kind != 't' && kind != 'f' {
		d.failf(v, "expected true or false, without quotes")
	}
	return kind == 't'
}

// numberOf returns the value of a JSON number, and NaN for any other value.
func numberOf(v *node) float64 {
	if v.Value.Kind() != '0' {
		return math.NaN()
	}
	return v.Value.(hujson.Literal).Float()
}

func (d *decoder) integer(v *node, least int) int {
	n := numberOf(v)
	if n != math.Trunc(n) || n < float64(least) {
		d.failf(v, "expected a whole number, %d or more", least)
		return least
	}
	return int(min(n, math.MaxInt32))
}
