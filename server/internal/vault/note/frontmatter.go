package note

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// looseMarker finds our key and its value, on one line or as a list, in text that is not valid YAML.
var looseMarker = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\bchaperone["']?[\s\x{a0}]*[:=：]+\s*(.*(?:\n\s*-.*)*)`)
})

// remark finds a YAML comment that is not a tag.
var remark = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)(^|\s)#+[ \t].*$`) })

func (m *Marks) readFrontmatter(front []byte, closed bool, wanted []string) {
	folded := Fold(string(front))
	holds := func(word string) bool { return strings.Contains(folded, word) }
	if !holds("chaperone") && !holds("bojubot") && !slices.ContainsFunc(wanted, holds) {
		return
	}
	var document yaml.Node
	if err := yaml.Unmarshal(front, &document); err != nil || !closed ||
		len(document.Content) != 1 || document.Content[0].Kind != yaml.MappingNode {
		m.readLooseMarker(folded)
		m.addTags(words(folded), wanted)
		m.Broken = m.Private || m.Locked || len(m.Tags) > 0
		return
	}
	lines := strings.Split(folded, "\n")
	pairs := document.Content[0].Content
	for i := 0; i+1 < len(pairs); i += 2 {
		key, value := pairs[i], scalars(pairs[i+1])
		switch name := strings.TrimSpace(Fold(key.Value)); name {
		case "chaperone":
			m.setMarker(Fold(strings.Join(value, " ")))
		case "chaperone-context", "bojubot-context":
			if slices.Contains(words(Fold(strings.Join(value, " "))), "always") {
				m.PinnedBy = name
			}
		case "chaperone-instructions", "bojubot-instructions":
			m.Instructions = strings.TrimSpace(m.Instructions + "\n" + strings.Join(value, "\n"))
		case "tags", "tag":
			// To YAML, the value of "tags: #diary" is a comment, so the lines are read as written too.
			end := len(lines)
			if i+2 < len(pairs) {
				end = min(end, pairs[i+2].Line-1)
			}
			_, written, _ := strings.Cut(strings.Join(lines[min(key.Line-1, end):end], "\n"), ":")
			m.addTags(words(Fold(strings.Join(value, " "))+" "+remark().ReplaceAllString(written, "")), wanted)
		default:
			// A slip of indentation or a missing space can fold our line into a neighbour's key.
			m.readLooseMarker(name)
			if pairs[i+1].Kind == yaml.MappingNode {
				m.readNestedMarker(pairs[i+1])
			}
		}
	}
}

func (m *Marks) readNestedMarker(mapping *yaml.Node) {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if Fold(mapping.Content[i].Value) == "chaperone" {
			m.setMarker(Fold(strings.Join(scalars(mapping.Content[i+1]), " ")))
		}
	}
}

func (m *Marks) readLooseMarker(folded string) {
	if !strings.Contains(folded, "chaperone") {
		return
	}
	for _, match := range looseMarker().FindAllStringSubmatch(folded, -1) {
		m.setMarker(match[1])
	}
}

func (m *Marks) setMarker(folded string) {
	values := words(folded)
	m.Private = m.Private || slices.Contains(values, "private")
	m.Locked = m.Locked || slices.Contains(values, "locked")
}

// scalars returns the strings in a value. It follows an alias one step only, as aliases can loop.
func scalars(node *yaml.Node) []string {
	if node.Alias != nil {
		node = node.Alias
	}
	if node.Kind == yaml.ScalarNode {
		return []string{node.Value}
	}
	var values []string
	for _, child := range node.Content {
		if child.Alias != nil {
			values = append(values, child.Alias.Value)
		} else {
			values = append(values, scalars(child)...)
		}
	}
	return values
}
