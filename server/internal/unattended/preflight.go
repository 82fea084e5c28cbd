package unattended

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"chaperone/permissions"
	"chaperone/protocol"
	"chaperone/server/internal/engine"
	"chaperone/server/internal/judge"
	"chaperone/server/internal/session"
)

// failed is a preflight failure, which reads "category: detail".
func failed(category, format string, args ...any) error {
	return fmt.Errorf("%s: %s", category, fmt.Sprintf(format, args...))
}

// preflight finds what would stop a run, before any agent is started.
func preflight(ctx context.Context, chat *session.Session, rules []permissions.Rule, acceptGaps []string) error {
	m, name := chat.Vault().Manager(), chat.State().Engine
	now, err := chat.Vault().Judge.Now(rules...)
	if err != nil {
		return failed("settings", "%v", err)
	}
	if status := m.Status(ctx, name, true); status.ProblemKind == string(engine.LoggedOut) {
		return failed("login", "%s", status.Problem)
	} else if status.Problem != "" {
		return failed("cli", "%s", status.Problem)
	}
	if err := checkGaps(ctx, chat, rules, acceptGaps); err != nil {
		return failed("engine", "%v", err)
	}
	commands, err := checkGrants(now, rules)
	if err != nil {
		return err
	}
	// The checks run in the environment that the agent's commands will have.
	spec, err := m.Spec(name, now.Settings.Global)
	if err != nil {
		return failed("cli", "%v", err)
	}
	return repository{dir: chat.Vault().Root(), env: spec.Env}.check(ctx, commands)
}

// checkGaps accepts the gaps that the job names, and fails on any other that must be accepted.
func checkGaps(ctx context.Context, chat *session.Session, rules []permissions.Rule, accept []string) error {
	err := chat.ReviewGaps(ctx, rules...)
	open, ok := errors.AsType[*session.GapError](err)
	if !ok {
		return err
	}
	accept = slices.DeleteFunc(slices.Clone(accept), func(name string) bool {
		return !slices.ContainsFunc(open.Gaps, func(gap protocol.Gap) bool { return gap.Name == name })
	})
	if _, err := chat.AcceptGaps(accept); err != nil {
		return err
	}
	return chat.ReviewGaps(ctx, rules...)
}

// checkGrants judges a typical call for each of the run's allow rules, and fails if a rule in a settings file stops it.
// It returns the words of the calls that are commands.
func checkGrants(now *judge.Snapshot, rules []permissions.Rule) (commands [][]string, _ error) {
	for _, rule := range rules {
		if rule.Verdict != permissions.Allow {
			continue
		}
		call, ok := now.Policy.Example(rule)
		if !ok {
			return nil, failed("rules", "the allow rule %s does not parse", rule.Text)
		}
		var input struct{ Command string }
		_ = json.Unmarshal(call.Input, &input) // A call that is no command has no words.
		commands = append(commands, strings.Fields(input.Command))

		// In Full access nothing but a rule, or a protection, stands in the way.
		decision := now.Decide(call, permissions.Full, false)
		for _, part := range append(decision.Parts, permissions.Part{Rule: decision.Rule}) {
			if by := part.Rule; by != nil && by.Verdict != permissions.Allow && by.Origin != permissions.FromRun {
				return nil, failed("rules", "%s is granted, but the %s rule %s in %s:%d stops %s",
					rule.Text, by.Verdict, by.Text, by.File, by.Line, cmp.Or(input.Command, "it"))
			}
		}
	}
	return commands, nil
}
