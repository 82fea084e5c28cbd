// Package ignore matches paths against patterns in the syntax of .gitignore.
package ignore

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A List is a set of patterns in which the last match wins. The zero List is empty.
// Patterns with no wildcard are looked up, so thousands of them cost no more than one.
type List struct {
	patterns []pattern
	// literals maps a name, or a slash and a path, to the patterns that spell it out.
	literals map[string][]int
	globs    []int
}

type pattern struct {
	label    string
	glob     string
	negated  bool
	anchored bool
	dirOnly  bool
}

// Add appends a pattern. Match returns label for it.
func (l *List) Add(line, label string) {
	p := pattern{label: label}
	line, p.negated = strings.CutPrefix(line, "!")
	line, p.dirOnly = strings.CutSuffix(line, "/")
	p.anchored = strings.Contains(line, "/")
	line = strings.TrimPrefix(line, "/")
	if strings.ContainsAny(line, `*?[\`) {
		// Git's a/** does not match a.
		if p.glob = Glob(line); strings.HasSuffix(p.glob, "/**") {
			p.glob += "/*"
		}
		l.globs = append(l.globs, len(l.patterns))
	} else {
		if p.anchored {
			line = "/" + line
		}
		if l.literals == nil {
			l.literals = map[string][]int{}
		}
		l.literals[line] = append(l.literals[line], len(l.patterns))
	}
	l.patterns = append(l.patterns, p)
}

// AddFile appends the patterns in the text of an ignore file.
func (l *List) AddFile(text string) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line = strings.TrimRight(line, "\r\n")
		if !strings.HasSuffix(line, `\ `) {
			line = strings.TrimRight(line, " ")
		}
		if line != "" && line[0] != '#' {
			l.Add(line, line)
		}
	}
}

// Empty reports whether the list has no pattern.
func (l *List) Empty() bool { return len(l.patterns) == 0 }

// A Result is what a list says about one path.
type Result struct {
	// Label belongs to the last pattern that matched. It is empty when none did.
	Label string
	// Excluded is set unless that pattern starts with "!".
	Excluded bool
}

// Match judges a slash-separated relative path, without regard to the folders above it.
func (l *List) Match(rel string, isDir bool) Result {
	if l.Empty() {
		return Result{}
	}
	name, last := path.Base(rel), -1
	for _, found := range [][]int{l.literals[name], l.literals["/"+rel]} {
		for _, i := range found {
			if isDir || !l.patterns[i].dirOnly {
				last = max(last, i)
			}
		}
	}
	for _, i := range l.globs {
		p, subject := &l.patterns[i], name
		if p.anchored {
			subject = rel
		}
		if i > last && (isDir || !p.dirOnly) && doublestar.MatchUnvalidated(p.glob, subject) {
			last = i
		}
	}
	if last < 0 {
		return Result{}
	}
	return Result{Label: l.patterns[last].label, Excluded: !l.patterns[last].negated}
}

// Covers returns the label of the pattern that excludes rel or a folder above it, or "".
// As in git, "!" cannot bring back what lies in an excluded folder.
func (l *List) Covers(rel string, isDir bool) string {
	for i := range len(rel) + 1 {
		if i == len(rel) || rel[i] == '/' {
			if result := l.Match(rel[:i], isDir || i < len(rel)); result.Excluded {
				return result.Label
			}
		}
	}
	return ""
}

// Escape returns a pattern that matches text and nothing else.
func Escape(text string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(text)
}

// Glob turns a pattern, which has no {a,b}, into one for doublestar.
func Glob(pattern string) string {
	return strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`).Replace(pattern)
}

// Literal returns the path that a pattern spells out, and false when it has a wildcard.
func Literal(pattern string) (string, bool) {
	var text strings.Builder
	escaped := false
	for _, r := range pattern {
		if !escaped && strings.ContainsRune("*?[", r) {
			return "", false
		}
		if escaped = r == '\\' && !escaped; !escaped {
			text.WriteRune(r)
		}
	}
	return text.String(), true
}
