package permissions

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A meaning is all that is made of one Rule: the patterns that it stands for, and what is wrong with it.
type meaning struct {
	// written is the rule taken at its word, which may not parse.
	written *rule
	// rules are in force. Each has the Rule as its source.
	rules []*rule
	// message is empty when nothing is wrong.
	message string
	kind    ProblemKind
}

// meaningOf makes sense of a rule. One that restricts is taken as it was plainly meant; an allow rule never is.
func meaningOf(source Rule, home homeFolder) meaning {
	written := parseRule(source)
	restricts := source.Verdict != Allow
	if restricts && isRemark(source.Text) {
		return meaning{written: written, kind: NotARule, message: fmt.Sprintf("%q is not a rule, so it stops nothing.", source.Text)}
	}
	r := meaning{written: written, rules: written.variants(home)}
	meant, mistake := written.corrected()
	cause := or(mistake, written.problem) + "."
	if meant != nil {
		texts := make([]string, len(meant))
		for i, m := range meant {
			texts[i] = strconv.Quote(m.text)
		}
		cause = or(mistake, written.problem) + ": did you mean " + strings.Join(texts, " and ") + "?"
	}
	switch {
	case meant != nil && restricts:
		for _, m := range meant {
			r.rules = append(r.rules, m.variants(home)...)
		}
		r.kind, r.message = Misworded, fmt.Sprintf("The rule %q has a mistake: %s", source.Text, cause)
	case written.malformed:
		r.kind, r.message = Malformed, fmt.Sprintf("The rule %q cannot be read: %s", source.Text, cause)
	case meant != nil || r.rules == nil:
		r.kind, r.message = NeverMatches, fmt.Sprintf("The rule %q never matches: %s", source.Text, cause)
	case restricts && written.namesUnknownTool():
		r.kind, r.message = UnknownTool, fmt.Sprintf("The rule %q names no tool that Chaperone knows. It stops only a tool of that very name.", source.Text)
	}
	return r
}

// variants returns the rule in each of the spellings that mean the same, leaving out those that match nothing.
func (r *rule) variants(home homeFolder) (rules []*rule) {
	if r.malformed {
		return nil
	}
	all := []*rule{r}
	for _, text := range r.otherTexts() {
		all = append(all, r.reworded(text))
	}
	for _, variant := range all {
		if variant.problem == "" {
			rules = append(rules, home.respelled(variant)...)
		}
	}
	return rules
}

// otherTexts returns what else the rule may stand for, without being a mistake.
func (r *rule) otherTexts() (texts []string) {
	specs := []string{unescaped(r.spec)}
	if r.Verdict != Allow {
		if r.spec == "" && isProgramName(r.tool) {
			return []string{commandRuleText(r.tool)}
		}
		if field, value, _ := strings.Cut(r.spec, ":"); value != "" && value != "*" && slices.Contains([]string{"command", "file_path"}, field) {
			specs = append(specs, strings.TrimSpace(value))
		}
		if r.isPath() {
			specs = append(specs, strings.TrimPrefix(strings.Trim(r.spec, ` "'`), "file://"))
		}
		if strings.Contains(r.spec, ",") {
			if specs = append(specs, r.listedSpecs()...); r.isPath() {
				specs = append(specs, alternatives(r.spec)...)
			}
		}
	}
	for _, spec := range unique(specs) {
		// A bare "*" among several would be the whole tool.
		if spec != r.spec && spec != "*" {
			texts = append(texts, r.tool+"("+spec+")")
		}
	}
	return texts
}

// wholeCommand and wholePath match what can stand by itself in a list.
// The comma in "Read(*Smith, *.md)" or "Bash(echo *, *.md)" is part of the pattern.
var (
	wholeCommand = regexp.MustCompile(`^\*?[^*'"][^'"]*\*$`)
	wholePath    = regexp.MustCompile(`^[^{}]*(\.[[:alnum:]]+|[^*]\*+|/)$`)
)

// listedSpecs returns the specifiers in a rule such as "Edit(a.md, b.md)" or "Bash(rm:*,mv:*)", or nil.
func (r *rule) listedSpecs() []string {
	whole, list := wholeCommand, strings.Split(r.spec, ",")
	if r.command == nil {
		whole = wholePath
	}
	for i := range list {
		if list[i] = strings.TrimSpace(list[i]); !whole.MatchString(list[i]) {
			return nil
		}
	}
	return list
}

var braces = regexp.MustCompile(`^(.*[^\\]|)\{([^{}]*,[^{}]*)\}(.*)$`)

// maxAlternatives bounds the patterns of one rule, since each pair of braces multiplies them.
const maxAlternatives = 256

// alternatives spells out the braces of "*.{pem,key}", which mean nothing in a path rule as they stand.
func alternatives(spec string) []string {
	specs := []string{spec}
	for i := 0; i < len(specs) && len(specs) < maxAlternatives; {
		parts := braces.FindStringSubmatch(specs[i])
		if parts == nil {
			i++
			continue
		}
		specs = slices.Delete(specs, i, i+1)
		for choice := range strings.SplitSeq(parts[2], ",") {
			specs = append(specs, parts[1]+strings.TrimSpace(choice)+parts[3])
		}
	}
	return specs
}

// unescaped undoes the escaping with which Claude Code saves a rule: "\(", "\)" and "\\".
// A backslash before anything else shows that the text was not saved so, and then its doubled backslashes stay.
func unescaped(spec string) string {
	if !strings.Contains(spec, `\`) {
		return spec
	}
	backslash := `\`
	if strings.Contains(strings.NewReplacer(`\\`, "", `\(`, "", `\)`, "").Replace(spec), `\`) {
		backslash = `\\`
	}
	return strings.NewReplacer(`\\`, backslash, `\(`, "(", `\)`, ")").Replace(spec)
}
