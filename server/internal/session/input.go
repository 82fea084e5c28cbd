package session

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/big"
	"slices"
	"strings"
	"unicode/utf16"

	"chaperone/permissions"
	"chaperone/protocol"
)

// Tools that the session treats specially. Propose and RequestAccess are ours, and the rest are named as in the rule syntax.
const (
	toolQuestion      = "AskUserQuestion"
	toolPlan          = "ExitPlanMode"
	toolSkill         = "Skill"
	toolAgent         = "Agent"
	toolPatch         = "Patch"
	toolGrep          = "Grep"
	toolPropose       = "Propose"
	toolRequestAccess = "RequestAccess"
)

// maxShownBytes bounds each string that is kept of a call's input or output. An approval keeps all of its input.
const maxShownBytes = 4000

// decode parses a call's input, keeping numbers as they were written. What is not JSON gives nil.
func decode(input json.RawMessage) any {
	decoder := json.NewDecoder(bytes.NewReader(input))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return nil
	}
	return value
}

// field returns the value at a dotted path of a decoded input.
func field(value any, path string) (any, bool) {
	for name := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		next, ok := object[name]
		if !ok {
			return nil, false
		}
		value = next
	}
	return value, true
}

func textField(value any, path string) string {
	found, _ := field(value, path)
	text, _ := found.(string)
	return text
}

// sameValue compares decoded JSON. Key order and the spelling of a number do not matter; its every digit does.
func sameValue(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, sameValue)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, sameValue)
	case json.Number:
		b, ok := b.(json.Number)
		return ok && plainNumber(a) == plainNumber(b)
	default:
		return a == b
	}
}

// plainNumber spells equal numbers alike. One with an absurd exponent is left as it is.
func plainNumber(number json.Number) string {
	if _, err := number.Float64(); err == nil {
		if exact, ok := new(big.Rat).SetString(number.String()); ok {
			return exact.RatString()
		}
	}
	return number.String()
}

// summarize returns what a person needs to recognise a call: its command, path or address.
// An MCP tool is shown with all of its input, since a field of any name may be the one that matters.
func summarize(call permissions.Call) string {
	if strings.HasPrefix(call.Tool, "mcp__") {
		return string(call.Input)
	}
	input := decode(call.Input)
	for _, name := range []string{"command", "file_path", "notebook_path", "url", "query", "pattern", "skill", "reason"} {
		if text := textField(input, name); text != "" {
			return text
		}
	}
	changes, _ := field(input, "changes")
	if list, ok := changes.([]any); ok {
		var paths []string
		for _, change := range list {
			paths = append(paths, textField(change, "kind")+" "+textField(change, "path"))
		}
		return strings.Join(paths, ", ")
	}
	if call.Tool == toolAgent {
		return textField(input, "description")
	}
	return string(call.Input)
}

// isShell reports whether a call runs command text.
func isShell(call permissions.Call) bool {
	return !strings.HasPrefix(call.Tool, "mcp__") && textField(decode(call.Input), "command") != ""
}

// isFileTool reports whether a call is about one file that it names.
func isFileTool(call permissions.Call) bool {
	input := decode(call.Input)
	return !strings.HasPrefix(call.Tool, "mcp__") && textField(input, "file_path")+textField(input, "notebook_path") != ""
}

// shorten cuts text for display and says so.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// shortInput cuts the long strings of an input. It always returns valid JSON.
func shortInput(input json.RawMessage, limit int) json.RawMessage {
	if len(input) <= limit && json.Valid(input) {
		return input
	}
	var cut func(any) any
	cut = func(value any) any {
		switch value := value.(type) {
		case string:
			return shorten(value, limit)
		case []any:
			for i := range value {
				value[i] = cut(value[i])
			}
		case map[string]any:
			for key := range value {
				value[key] = cut(value[key])
			}
		}
		return value
	}
	short, _ := json.Marshal(cut(decode(input))) // What was decoded from JSON encodes.
	return short
}

// questionedSpans marks the parts of a command that caused a question.
func questionedSpans(command string, parts []permissions.Part) []protocol.Span {
	units := func(offset int) int { return len(utf16.Encode([]rune(command[:offset]))) }
	var spans []protocol.Span
	for _, part := range parts {
		if part.Verdict != permissions.Ask || part.Start >= part.End || part.End > len(command) {
			continue
		}
		if span := (protocol.Span{Start: units(part.Start), End: units(part.End)}); !slices.Contains(spans, span) {
			spans = append(spans, span)
		}
	}
	return spans
}
