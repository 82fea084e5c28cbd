package judge

import (
	"encoding/json"
	"fmt"
	"strings"

	"chaperone/permissions"
)

// AllowlistVariable is the environment variable that hands a run's rules to its children,
// as {"allow": [], "deny": []}, with "ask" when there are any.
const AllowlistVariable = "CHAPERONE_RUN_ALLOWLIST"

// These hand a run's vault, mode and settings folders to its children, so that they judge as it does.
// The folders are JSON. Their own variables, such as XDG_CONFIG_HOME, may not pass environment.allowList.
const (
	VaultVariable = "CHAPERONE_RUN_VAULT"
	ModeVariable  = "CHAPERONE_RUN_MODE"
	DirsVariable  = "CHAPERONE_RUN_DIRS"
)

// RuleLists is rules as text.
type RuleLists struct {
	Allow []string `json:"allow"`
	Ask   []string `json:"ask,omitempty"`
	Deny  []string `json:"deny"`
}

// Rules returns the lists as rules of one origin, or an error for the first deny or ask rule that does not parse.
// An allow rule that does not parse is kept, and allows nothing.
func (l RuleLists) Rules(origin permissions.Origin) ([]permissions.Rule, error) {
	var rules []permissions.Rule
	for verdict, texts := range [...][]string{permissions.Deny: l.Deny, permissions.Ask: l.Ask, permissions.Allow: l.Allow} {
		for _, text := range texts {
			rules = append(rules, permissions.Rule{Text: text, Verdict: permissions.Verdict(verdict), Origin: origin})
		}
	}
	for _, problem := range permissions.CheckRules(rules[:len(l.Deny)+len(l.Ask)]) {
		if problem.Kind == permissions.Malformed {
			return nil, fmt.Errorf("a %s rule is not valid: %s", rules[problem.Index].Verdict, problem.Message)
		}
	}
	return rules, nil
}

// EncodeAllowlist returns the value of [AllowlistVariable] for a run's rules.
func EncodeAllowlist(rules []permissions.Rule) string {
	lists := RuleLists{Allow: []string{}, Deny: []string{}}
	for _, rule := range rules {
		switch rule.Verdict {
		case permissions.Allow:
			lists.Allow = append(lists.Allow, rule.Text)
		case permissions.Ask:
			lists.Ask = append(lists.Ask, rule.Text)
		default:
			lists.Deny = append(lists.Deny, rule.Text)
		}
	}
	// Lists of strings always encode.
	text, _ := json.Marshal(lists)
	return string(text)
}

// DecodeAllowlist returns the rules in a value of [AllowlistVariable], with the origin FromRun.
// An empty value has none.
func DecodeAllowlist(value string) (rules []permissions.Rule, err error) {
	if strings.TrimSpace(value) == "" {
		return nil, nil
	}
	var lists RuleLists
	if err = json.Unmarshal([]byte(value), &lists); err == nil {
		rules, err = lists.Rules(permissions.FromRun)
	}
	if err != nil {
		return nil, fmt.Errorf(`%s must be JSON such as {"allow": [], "deny": []}: %w`, AllowlistVariable, err)
	}
	return rules, nil
}

// UnmarshalJSON refuses unknown keys, so that a misspelt "deny" cannot pass for an empty one.
func (l *RuleLists) UnmarshalJSON(text []byte) error {
	type plain RuleLists
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.DisallowUnknownFields()
	return decoder.Decode((*plain)(l))
}
