package note

import (
	"net/url"
	"regexp"
	"strings"
	"sync"
)

// A Ref is a place where a note pulls in another file.
type Ref struct {
	// Start and End are the offsets of all the text that names the file, caption included.
	Start, End int
	// Target is the file as written, and Part the "Heading" or "^block" after its "#".
	Target, Part string
	// InCode is set when the text is only an example.
	InCode bool
}

var embed = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`!\[\[([^\n]+?)\]\]|!\[[^\]\n]*\]\(\s*(?:<([^>\n]+)>|((?:[^()\n"]|\([^()\n]*\))+))(?:\s*"[^"\n]*")?\s*\)`)
})

// Embeds returns each ![[Note]] and ![caption](path) in a text.
func Embeds(text string) []Ref {
	var refs []Ref
	code := codeFinder{text: []byte(text)}
	for _, at := range embed().FindAllStringSubmatchIndex(text, -1) {
		written := text[max(at[2], at[4], at[6]):max(at[3], at[5], at[7])]
		if plain, err := url.PathUnescape(written); err == nil && at[2] < 0 {
			written = plain
		}
		target, part := SplitLink(written)
		refs = append(refs, Ref{Start: at[0], End: at[1], Target: target, Part: part, InCode: code.holds(at[0])})
	}
	return refs
}

// SplitLink takes "Note#Heading|caption" apart.
func SplitLink(link string) (target, part string) {
	link, _, _ = strings.Cut(link, "|")
	// In a table, the bar is written "\|".
	target, part, _ = strings.Cut(strings.TrimSuffix(link, `\`), "#")
	return strings.TrimSpace(target), strings.TrimSpace(part)
}

var mention = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?:^|[\\s(`*_\"'])@((?:\\\\ |[^\\s`])+)") })

// Imports returns each @path in the text of a CLAUDE.md. A ref runs from the @ to the end of the path.
func Imports(text string) []Ref {
	var refs []Ref
	code := codeFinder{text: []byte(text)}
	for _, at := range mention().FindAllStringSubmatchIndex(text, -1) {
		target, _, _ := strings.Cut(strings.ReplaceAll(text[at[2]:at[3]], `\ `, " "), "#")
		refs = append(refs, Ref{Start: at[2] - 1, End: at[3], Target: strings.TrimRight(target, `.,;:!?)*_"'`), InCode: code.holds(at[2])})
	}
	return refs
}

// Section returns the part of a note that an embed names: a heading with all beneath it, or the
// paragraph or list item that ends in "^block". It reports whether there is one.
func Section(text, part string) (string, bool) {
	if strings.HasPrefix(part, "^") {
		return block(text, part)
	}
	wanted := headingKey(part[strings.LastIndexByte(part, '#')+1:])
	code := codeFinder{text: []byte(text)}
	start, level, offset := -1, 0, 0
	for line := range strings.Lines(text) {
		title := strings.TrimLeft(line, "#")
		if depth := len(line) - len(title); depth > 0 && strings.HasPrefix(title, " ") && !code.holds(offset) {
			if start >= 0 && depth <= level {
				break
			}
			if start < 0 && headingKey(title) == wanted {
				start, level = offset, depth
			}
		}
		offset += len(line)
	}
	if start < 0 {
		return "", false
	}
	return text[start:offset], true
}

// headingKey drops the punctuation that a link to a heading leaves out.
func headingKey(title string) string { return strings.Join(words(Fold(title)), " ") }

func block(text, id string) (string, bool) {
	var lines, before []string
	for line := range strings.Lines(text) {
		switch trimmed := strings.TrimSpace(line); {
		case trimmed == "" && len(lines) > 0:
			lines, before = nil, lines
		case trimmed == id && len(lines) == 0:
			// The id of a table or a quotation stands alone beneath it.
			return strings.Join(before, ""), true
		case strings.HasSuffix(trimmed, id) && strings.ContainsAny(trimmed[:1], "-*+"):
			return line, true
		case strings.HasSuffix(trimmed, id):
			return strings.Join(lines, "") + line, true
		case trimmed != "":
			lines = append(lines, line)
		}
	}
	return "", false
}
