// Package wild matches text against patterns whose only wildcard stands for any run of characters.
package wild

import "strings"

// A Pattern is the literal pieces between its wildcards. One piece is an exact text.
type Pattern []string

// New reads each "*" of text as a wildcard.
func New(text string) Pattern { return strings.Split(text, "*") }

// Exact reports whether the pattern has no wildcard.
func (p Pattern) Exact() bool { return len(p) == 1 }

// Match reports whether the pattern covers the whole of text.
func (p Pattern) Match(text string) bool {
	if len(p) < 2 {
		return len(p) == 1 && p[0] == text
	}
	text, ok := strings.CutPrefix(text, p[0])
	if !ok {
		return false
	}
	for _, piece := range p[1 : len(p)-1] {
		if _, text, ok = strings.Cut(text, piece); !ok {
			return false
		}
	}
	return strings.HasSuffix(text, p[len(p)-1])
}

// Match reports whether one of the space-separated patterns covers text.
func Match(patterns, text string) bool {
	for pattern := range strings.FieldsSeq(patterns) {
		if pattern == text || strings.Contains(pattern, "*") && New(pattern).Match(text) {
			return true
		}
	}
	return false
}
