package settings

import (
	"errors"
	"strings"

	"chaperone/permissions"
)

// A placedRule is a rule and its place in the text.
type placedRule struct {
	permissions.Rule
	at *node
}

func (d *decoder) ruleLists(v *node, origin permissions.Origin) (r Rules) {
	d.object(v,
		field{"allow", harmless, func(v *node) { r.Allow = d.ruleList(v, permissions.Allow, origin) }},
		field{"ask", restricts, func(v *node) { r.Ask = d.ruleList(v, permissions.Ask, origin) }},
		field{"deny", restricts, func(v *node) { r.Deny = d.ruleList(v, permissions.Deny, origin) }},
	)
	return r
}

func (d *decoder) ruleList(v *node, verdict permissions.Verdict, origin permissions.Origin) (rules []permissions.Rule) {
	read := func() {
		d.list(v, func(item *node) {
			if rule, ok := d.rule(item, verdict, origin); ok {
				rules = append(rules, rule)
				d.rules = append(d.rules, placedRule{rule, item})
			}
		})
	}
	if verdict == permissions.Allow {
		d.leniently(read)
	} else {
		read()
	}
	return rules
}

func (d *decoder) rule(v *node, verdict permissions.Verdict, origin permissions.Origin) (permissions.Rule, bool) {
	rule := permissions.Rule{Text: d.word(v), Verdict: verdict, Origin: origin, File: d.file, Line: d.line(v)}
	if rule.Text == "" {
		return rule, false
	}
	for _, problem := range permissions.CheckRules([]permissions.Rule{rule}) {
		if problem.Kind == permissions.Malformed {
			d.failf(v, "%s", strings.TrimSuffix(problem.Message, "."))
			return rule, false
		}
		d.warnf(v, "%s", problem.Message)
	}
	return rule, true
}

// CheckRule returns an error for a rule that does not parse or can never match.
// It is for a rule that someone has just typed, and can still mend.
func CheckRule(text string, verdict permissions.Verdict) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("a rule may not be empty")
	}
	if problems := permissions.CheckRules([]permissions.Rule{{Text: text, Verdict: verdict}}); len(problems) > 0 {
		return errors.New(problems[0].Message)
	}
	return nil
}
