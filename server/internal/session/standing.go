package session

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"chaperone/permissions"
	"chaperone/protocol"
	"chaperone/server/internal/judge"
	"chaperone/server/internal/redact"
	"chaperone/server/internal/settings"
)

// checkTimeout bounds a standing approval's check command. One that takes longer settles nothing.
const checkTimeout = time.Minute

// tryStanding looks for a standing approval whose conditions settle a call that would ask.
// When one does, the refusal is nil unless its check denied the call.
func (t *Turn) tryStanding(ctx context.Context, c call, r ruling) (settled bool, _ *refusal) {
	s := t.session
	input := decode(c.Input)
	for _, standing := range r.now.Settings.Standing {
		target, ok := meetsConditions(standing, input, time.Now())
		if !ok || !t.covers(standing, c) {
			continue
		}
		switch verdict, output := t.runCheck(ctx, standing, c, r); verdict {
		case permissions.Deny:
			reason := fmt.Sprintf("The check of the standing approval %q refused this: %s", standing.Name, output)
			return true, &refusal{decision: r.Decision, by: byStanding, reason: reason}
		case permissions.Ask:
			// Another standing approval must not wave through what this one could not check.
			return false, nil
		}
		use := protocol.StandingUse{
			Name: standing.Name, SessionID: s.id, Tool: c.Tool, Target: target,
			Summary: shorten(redact.Text(summarize(c.Call.Call)), maxShownBytes),
		}
		used, err := s.manager.Store.UseStanding(s.vault.Root(), use, standing.MaxUses, isGlobal(r.now, standing))
		if err != nil {
			return true, failure(err)
		}
		if used {
			s.manager.changed(protocol.TopicInbox)
			return true, nil
		}
	}
	return false, nil
}

// meetsConditions checks a standing approval's expiry and argument values, and returns the target that a use counts against.
func meetsConditions(standing settings.Standing, input any, now time.Time) (target string, ok bool) {
	if !standing.Expires.IsZero() && !now.Before(standing.Expires) {
		return "", false
	}
	for path, allowed := range standing.Arguments {
		value, present := field(input, path)
		if !present || !slices.ContainsFunc(allowed, func(one json.RawMessage) bool { return sameValue(decode(one), value) }) {
			return "", false
		}
	}
	if standing.Target == "" {
		return "", true
	}
	// 7, 7.0 and "7" are one target, so that respelling it does not earn more uses.
	switch value, _ := field(input, standing.Target); value := value.(type) {
	case string:
		return value, true
	case json.Number:
		return plainNumber(value), true
	}
	return "", false
}

// covers reports whether the call would be allowed if the standing approval's rule were a grant.
func (t *Turn) covers(standing settings.Standing, c call) bool {
	rule := standing.Rule
	rule.Verdict, rule.Origin = permissions.Allow, permissions.FromUser
	now, err := t.snapshot(rule)
	if err != nil {
		return false
	}
	mode, plan := t.session.inForce()
	return now.Decide(c.Call.Call, mode, plan).Verdict == permissions.Allow
}

// runCheck gives the call to a standing approval's check command. Exit 0 allows, 1 denies, and anything else asks.
func (t *Turn) runCheck(ctx context.Context, standing settings.Standing, c call, r ruling) (permissions.Verdict, string) {
	if len(standing.Check) == 0 {
		return permissions.Allow, ""
	}
	s := t.session
	call, err := json.Marshal(map[string]any{"tool": c.Tool, "input": c.Input, "vault": s.vault.Root(), "cwd": c.Cwd})
	if err != nil {
		return permissions.Ask, ""
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	check := exec.CommandContext(ctx, standing.Check[0], standing.Check[1:]...)
	// It starts in the settings folder, so that a relative path never means a script that the agent can rewrite.
	check.Dir, check.Stdin, check.WaitDelay = s.manager.Settings.Dirs().Config, bytes.NewReader(call), time.Second
	check.Env, _ = r.now.Settings.Global.Environment.Filter(s.manager.Env, nil)
	output, err := check.CombinedOutput()
	if err == nil {
		return permissions.Allow, ""
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 && ctx.Err() == nil {
		return permissions.Deny, shorten(strings.TrimSpace(string(output)), maxShownBytes)
	}
	s.journal.notice(protocol.LevelWarning, fmt.Sprintf("The check of the standing approval %q gave no answer (%v), so the call needs approval.", standing.Name, err))
	return permissions.Ask, ""
}

// isGlobal reports whether a standing approval is one for every vault, whose uses are counted across them all.
func isGlobal(now *judge.Snapshot, standing settings.Standing) bool {
	return slices.ContainsFunc(now.Settings.Global.Standing, func(global settings.Standing) bool { return global.Rule == standing.Rule })
}
