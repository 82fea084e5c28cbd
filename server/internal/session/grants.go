package session

import (
	"fmt"
	"slices"

	"chaperone/permissions"
	"chaperone/protocol"
	"chaperone/server/internal/settings"
)

// Grants returns the rules that hold until the session is closed or the server stops.
func (s *Session) Grants() []permissions.Rule {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.grants)
}

// Grant adds rules for this session. They hold at once, even for calls that are waiting for approval.
func (s *Session) Grant(verdict permissions.Verdict, rules ...string) error {
	for _, text := range rules {
		if err := settings.CheckRule(text, verdict); err != nil {
			return err
		}
	}
	defer s.manager.SettingsChanged()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, text := range rules {
		if rule := sessionRule(verdict, text); !slices.Contains(s.grants, rule) {
			s.grants = append(s.grants, rule)
		}
	}
	return nil
}

// Revoke removes a rule that Grant added.
func (s *Session) Revoke(verdict permissions.Verdict, text string) error {
	defer s.manager.SettingsChanged()
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.Index(s.grants, sessionRule(verdict, text))
	if i < 0 {
		return fmt.Errorf("this session has no %s rule %s", verdict, text)
	}
	s.grants = slices.Delete(s.grants, i, i+1)
	return nil
}

func sessionRule(verdict permissions.Verdict, text string) permissions.Rule {
	return permissions.Rule{Text: text, Verdict: verdict, Origin: permissions.FromSession}
}

// saveGrants keeps an approval's rules for as long as the user's choice says.
func (s *Session) saveGrants(choice protocol.Choice, rules []string) error {
	switch choice {
	case protocol.ChoiceSession:
		return s.Grant(permissions.Allow, rules...)
	case protocol.ChoiceAlways:
		defer s.manager.SettingsChanged()
		return s.manager.Settings.AddRules(s.vault.Root(), permissions.Allow, rules...)
	}
	return nil
}
