package lsp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"chaperone/permissions"
	"chaperone/protocol"
	"chaperone/server/internal/session"
)

func (s *server) listRules(params protocol.RulesParams) (any, error) {
	v, chat, err := s.vaultOrSession(params.Vault, params.SessionID)
	if err != nil {
		return nil, err
	}
	effective, err := shownSettings(v)
	if err != nil {
		return nil, err
	}
	global, vault := effective.Global.Rules.All(), effective.VaultRules.All()
	var list protocol.RuleList
	for _, rule := range slices.Concat(effective.Rules, grantsOf(chat)) {
		scope := protocol.ScopeFile
		switch {
		case rule.Origin == permissions.FromSession:
			scope = protocol.ScopeSession
		case slices.Contains(vault, rule):
			scope = protocol.ScopeVault
		case slices.Contains(global, rule):
			scope = protocol.ScopeGlobal
		}
		list.Rules = append(list.Rules, protocol.Rule{Rule: rule.Text, Verdict: rule.Verdict.String(), Scope: scope, File: rule.File, Line: rule.Line})
	}
	return list, nil
}

func grantsOf(chat *session.Session) []permissions.Rule {
	if chat == nil {
		return nil
	}
	return chat.Grants()
}

// vaultOrSession returns a session with its vault or, when there is no session id, a vault alone.
func (s *server) vaultOrSession(uri, sessionID string) (*session.Vault, *session.Session, error) {
	if sessionID == "" {
		v, err := s.vault(uri)
		return v, nil, err
	}
	chat, err := s.session(sessionID)
	if err != nil {
		return nil, nil, err
	}
	return chat.Vault(), chat, nil
}

func (s *server) addRule(params protocol.RuleParams) (any, error) {
	return nil, s.editRule(params,
		func(chat *session.Session, verdict permissions.Verdict) error {
			return chat.Grant(verdict, params.Rule)
		},
		func(root string, verdict permissions.Verdict) error {
			return s.services.Settings.AddRules(root, verdict, params.Rule)
		})
}

func (s *server) revokeRule(params protocol.RuleParams) (any, error) {
	return nil, s.editRule(params,
		func(chat *session.Session, verdict permissions.Verdict) error {
			return chat.Revoke(verdict, params.Rule)
		},
		func(root string, verdict permissions.Verdict) error {
			return s.services.Settings.RemoveRule(root, verdict, params.Rule)
		})
}

// editRule makes an edit where the rule's scope says: in a session, or in the settings of one vault or (root "") all.
func (s *server) editRule(
	params protocol.RuleParams,
	inSession func(*session.Session, permissions.Verdict) error,
	inSettings func(root string, verdict permissions.Verdict) error,
) error {
	verdicts := []permissions.Verdict{permissions.Allow, permissions.Ask, permissions.Deny}
	i := slices.IndexFunc(verdicts, func(verdict permissions.Verdict) bool { return verdict.String() == params.Verdict })
	if i < 0 {
		return fmt.Errorf("unknown verdict %q: use allow, ask or deny", params.Verdict)
	}
	v, chat, err := s.vaultOrSession(params.Vault, params.SessionID)
	if err != nil {
		return err
	}
	root := ""
	switch {
	case params.Scope == protocol.ScopeSession && chat != nil:
		return inSession(chat, verdicts[i])
	case params.Scope == protocol.ScopeVault:
		root = v.Root()
	case params.Scope != protocol.ScopeGlobal:
		return fmt.Errorf("cannot use the scope %q: use global, vault, or session with a sessionId", params.Scope)
	}
	defer v.Manager().SettingsChanged()
	return inSettings(root, verdicts[i])
}

func checkCommand(v *session.Vault, params protocol.CheckParams) (any, error) {
	var chat *session.Session
	var err error
	if params.SessionID != "" {
		if chat, err = v.Manager().Session(params.SessionID); err != nil {
			return nil, err
		}
		v = chat.Vault()
	} else if len(params.Denials) > 0 {
		return nil, errors.New("denials need the sessionId of their session")
	}
	now, err := v.Judge.Now(grantsOf(chat)...)
	if err != nil {
		return nil, err
	}
	mode := now.Settings.Mode
	if params.Mode != nil {
		if mode, err = permissions.ParseMode(string(*params.Mode)); err != nil {
			return nil, err
		}
	}
	input, err := json.Marshal(map[string]string{"command": params.Command})
	return later(func(context.Context) (any, error) {
		decision := now.Settle(now.Decide(permissions.Call{Tool: "Bash", Input: input}, mode, false))
		check := protocol.Check{Verdict: decision.Verdict.String(), Reason: decision.Reason, Rules: decision.Grants}
		for _, part := range decision.Parts {
			check.Parts = append(check.Parts, protocol.CheckPart{Text: part.Text, Verdict: part.Verdict.String(), Reason: part.Reason})
		}
		if len(params.Denials) == 0 {
			return check, nil
		}
		remedy, err := session.Remedy(chat, params.Denials)
		check.Remedy = &remedy
		return check, err
	}), err
}
