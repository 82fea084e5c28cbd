package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// braces returns the words that "{a,b}" and "{1..3}" stand for.
func (a *analysis) braces(parts []syntax.WordPart) [][]syntax.WordPart {
	words := [][]syntax.WordPart{nil}
	for _, part := range parts {
		choices := [][]syntax.WordPart{{part}}
		if brace, ok := part.(*syntax.BraceExp); ok {
			if !a.enter() {
				return nil
			}
			choices = a.choices(brace)
			a.leave()
		}
		if !a.spend(len(words) * len(choices)) {
			return nil
		}
		var longer [][]syntax.WordPart
		for _, word := range words {
			for _, choice := range choices {
				if len(choices) > 1 {
					word = slices.Clip(word)
				}
				longer = append(longer, appendParts(word, choice))
			}
		}
		words = longer
	}
	return words
}

// appendParts joins neighbouring literals, so that the "~" of "{~,x}/a" is seen with its slash.
func appendParts(word, parts []syntax.WordPart) []syntax.WordPart {
	if len(word) == 1 && len(parts) > 0 {
		first, ok := word[0].(*syntax.Lit)
		if second, also := parts[0].(*syntax.Lit); ok && also && len(first.Value) < 256 {
			return append([]syntax.WordPart{&syntax.Lit{Value: first.Value + second.Value}}, parts[1:]...)
		}
	}
	return append(word, parts...)
}

func (a *analysis) choices(brace *syntax.BraceExp) (choices [][]syntax.WordPart) {
	if !brace.Sequence {
		for _, elem := range brace.Elems {
			choices = append(choices, a.braces(elem.Parts)...)
		}
		return choices
	}
	first, last := brace.Elems[0].Lit(), brace.Elems[1].Lit()
	from, notNumber := strconv.Atoi(first)
	to, _ := strconv.Atoi(last)
	if notNumber != nil {
		from, to = int(first[0]), int(last[0])
	}
	step, width := 1, 0
	if len(brace.Elems) > 2 {
		n, _ := strconv.Atoi(brace.Elems[2].Lit())
		step = min(max(n, -n, 1), maxSteps)
	}
	if len(first) > 1 && first[0] == '0' || len(last) > 1 && last[0] == '0' {
		width = min(max(len(first), len(last)), 20)
	}
	if from > to {
		step = -step
	}
	for n := from; min(from, to) <= n && n <= max(from, to) && a.spend(1); n += step {
		text := strconv.Itoa(n)
		if notNumber != nil {
			text = string(rune(n))
		}
		text = strings.Repeat("0", max(width-len(text), 0)) + text
		choices = append(choices, []syntax.WordPart{&syntax.Lit{Value: text}})
	}
	return choices
}
