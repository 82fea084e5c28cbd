package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"chaperone/permissions"
	"chaperone/protocol"
	"chaperone/server/internal/engine"
	"chaperone/server/internal/slash"
	"chaperone/server/internal/vault/briefing"
)

const compactCommand = "compact"

// compactGuidance recognises "/compact", and returns what follows it.
func compactGuidance(text string) (string, bool) {
	rest, ok := strings.CutPrefix(strings.TrimSpace(text), "/"+compactCommand)
	return strings.TrimSpace(rest), ok && (rest == "" || rest != strings.TrimLeft(rest, " \t\r\n"))
}

// library holds the user's slash commands and skills. Chat only has none.
func (c *composer) library() slash.Library {
	library := slash.Library{Vault: c.session.vault.Root(), Home: c.session.manager.Settings.Dirs().Home, Readable: c.now.Readable}
	if c.mode != permissions.ChatOnly {
		library.Dirs = c.offer().CommandDirs
	}
	// A vault that is not trusted may add commands, but not take the place of the user's own.
	if !c.now.Settings.Trusted {
		inVault := func(dir string) bool { return isBeneath(library.Vault, dir) }
		own := slices.DeleteFunc(slices.Clone(library.Dirs), inVault)
		library.Dirs = appendNew(own, library.Dirs...)
	}
	return library
}

// expandCommand replaces a slash command with its text. The agent would read its @paths unasked, so that is done here,
// and only where a Read would be allowed. The model can still ask for the others.
func (c *composer) expandCommand() error {
	if !strings.HasPrefix(strings.TrimSpace(c.text), "/") {
		return nil
	}
	expansion, err := c.library().Expand(c.text)
	if expansion == nil {
		return err
	}
	c.text = expansion.Text
	for _, path := range expansion.Paths {
		input, err := json.Marshal(map[string]string{"file_path": path})
		if err != nil {
			return err
		}
		items, err := c.found().Attach(path)
		if refusal, ok := errors.AsType[*briefing.Refusal](err); ok && refusal.Private {
			// The command's own text holds the private name.
			return fmt.Errorf("/%s was not sent: %w", expansion.Name, err)
		}
		why := ""
		if decision := c.now.Decide(permissions.Call{Tool: "Read", Input: input}, c.mode, false); decision.Verdict != permissions.Allow {
			why = decision.Reason
		} else if err != nil {
			why = err.Error()
		}
		if why != "" {
			items = []briefing.Item{{Name: c.now.View.Name(path), Path: path, Why: why, Withheld: true}}
		}
		c.items = append(c.items, items...)
	}
	return nil
}

// Options lists the models and slash commands on offer. It starts the agent, and lists what it can without it.
func (s *Session) Options(ctx context.Context) (protocol.SessionOptions, error) {
	now, err := s.snapshot()
	if err != nil {
		return protocol.SessionOptions{}, err
	}
	c := s.composer(now, sync.OnceValues(func() (engine.Agent, error) { return s.warmAgent(ctx) }))
	options := protocol.SessionOptions{Commands: []protocol.Command{
		{Name: compactCommand, Description: "Summarise the conversation to make room", ArgumentHint: "what to keep"},
	}}
	for _, model := range c.offer().Models {
		options.Models = append(options.Models, protocol.Model(model))
	}
	for _, command := range c.library().List() {
		options.Commands = append(options.Commands, protocol.Command{Name: command.Name, Description: command.Description, ArgumentHint: command.ArgumentHint})
	}
	return options, nil
}
