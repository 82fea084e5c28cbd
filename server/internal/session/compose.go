package session

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"chaperone/permissions"
	"chaperone/protocol"
	"chaperone/server/internal/engine"
	"chaperone/server/internal/judge"
	"chaperone/server/internal/vault"
	"chaperone/server/internal/vault/briefing"
)

// The limits of one prompt's attachments. Each file has a limit of its own, in package briefing.
const (
	maxAttachments     = 100
	maxAttachmentBytes = 24 << 20
)

// A message is all that goes to the model with a prompt, and what was held back from it.
type message struct {
	text  string
	items []briefing.Item
	// hasContext is set when the items include the vault's context.
	hasContext bool
	// tellsOfUndo is set when they include what the user has undone.
	tellsOfUndo bool
	// compact asks for a summary of the conversation instead of a reply.
	compact bool
}

// addNote adds something that the model must be told besides.
func (m *message) addNote(name, text string) {
	m.items = append(m.items, briefing.Item{Name: name, Text: text, Why: "the agent must know your answer"})
}

func (m *message) blocks() []engine.Block {
	var blocks []engine.Block
	if text := briefing.Render(m.items); text != "" {
		blocks = append(blocks, engine.Block{Text: text})
	}
	for _, item := range m.items {
		if item.Data != nil && !item.Withheld {
			blocks = append(blocks, engine.Block{MediaType: item.MediaType, Data: item.Data})
		}
	}
	if strings.TrimSpace(m.text) != "" {
		blocks = append(blocks, engine.Block{Text: m.text})
	}
	return blocks
}

// listing describes the items for the user.
func (m *message) listing() []protocol.ContextItem {
	listing := []protocol.ContextItem{}
	for _, item := range m.items {
		listed := protocol.ContextItem{Name: item.Name, Bytes: item.Size(), Why: item.Why, Withheld: item.Withheld}
		if item.Path != "" {
			listed.URI = FileURI(item.Path)
		}
		listing = append(listing, listed)
	}
	return listing
}

// Preview lists what would go to the model with a prompt, and what would be held back. It sends nothing.
func (s *Session) Preview(ctx context.Context, prompt Prompt) ([]protocol.ContextItem, error) {
	now, err := s.snapshot()
	if err != nil {
		return nil, err
	}
	c := s.composer(now, func() (engine.Agent, error) { return s.warmAgent(ctx) })
	c.previewing = true
	if err := c.compose(ctx, prompt); err != nil {
		return nil, err
	}
	return c.listing(), nil
}

// A composer builds one message.
type composer struct {
	message
	session      *Session
	now          *judge.Snapshot
	mode         permissions.Mode
	needsContext bool
	// agent is called only when the message depends on what the agent offers.
	agent func() (engine.Agent, error)
	// previewing lists an attachment that would refuse the prompt as withheld.
	previewing bool
}

func (s *Session) composer(now *judge.Snapshot, agent func() (engine.Agent, error)) *composer {
	mode, _ := s.inForce()
	s.mu.Lock()
	defer s.mu.Unlock()
	return &composer{session: s, now: now, mode: mode, agent: agent, needsContext: mode != permissions.ChatOnly && !s.record.ContextSent}
}

// offer is empty when the agent cannot start, which the turn then reports.
func (c *composer) offer() engine.Offer {
	agent, err := c.agent()
	if err != nil {
		return engine.Offer{}
	}
	return agent.Offer()
}

// found is the source of files that the user did not choose, so secrets and files under an ask rule are held back too.
func (c *composer) found() briefing.Source {
	return briefing.Source{View: c.now.View, Readable: func(path string) bool { return !c.now.HidesText(path) }}
}

func (c *composer) compose(ctx context.Context, prompt Prompt) error {
	if guidance, ok := compactGuidance(prompt.Text); ok {
		c.text, c.compact = guidance, true
		return nil
	}
	c.text = prompt.Text
	if err := c.attach(prompt.Attachments); err != nil {
		return err
	}
	if err := c.expandCommand(); err != nil {
		return err
	}
	c.addUndone()
	if !c.needsContext {
		return nil
	}
	options := briefing.Options{TreeDepth: c.now.Settings.TreeDepth, ContextFile: c.now.Settings.ContextFile}
	if private, err := c.now.HasPrivate(ctx); err != nil {
		return err
	} else if private {
		options.UserMemory = c.offer().Memory
	}
	start, err := c.found().Start(ctx, options, nil)
	c.items, c.hasContext = append(start, c.items...), true
	return err
}

func (c *composer) attach(attachments []protocol.Attachment) error {
	if len(attachments) > maxAttachments {
		return fmt.Errorf("the prompt has %d attachments, over the limit of %d", len(attachments), maxAttachments)
	}
	size := 0
	for _, attachment := range attachments {
		items, err := c.attachment(attachment)
		if refusal, ok := errors.AsType[*briefing.Refusal](err); ok && c.previewing {
			items, err = []briefing.Item{{Name: refusal.Name, Why: "it would refuse the prompt: " + refusal.Why, Withheld: true}}, nil
		}
		if err != nil {
			return err
		}
		for _, item := range items {
			size += item.Size()
		}
		if size > maxAttachmentBytes {
			return fmt.Errorf("the attachments are over the limit of %d MB for one prompt", maxAttachmentBytes>>20)
		}
		c.items = append(c.items, items...)
	}
	return nil
}

func (c *composer) attachment(attachment protocol.Attachment) ([]briefing.Item, error) {
	source := c.found()
	source.AttachedOnly = c.mode == permissions.ChatOnly
	if encoded, ok := strings.CutPrefix(attachment.URI, "data:"); ok {
		_, encoded, ok = strings.Cut(encoded, ";base64,")
		data, err := base64.StdEncoding.DecodeString(encoded)
		if !ok || err != nil {
			return nil, fmt.Errorf("the pasted attachment %q is not a base64 data URI", attachment.Name)
		}
		item, err := source.Pasted(attachment.Name, data)
		return []briefing.Item{item}, err
	}
	path, err := FilePath(attachment.URI)
	if err != nil {
		return nil, err
	}
	if attachment.Kind == protocol.AttachActive && source.AttachedOnly {
		return []briefing.Item{{Name: c.now.View.Name(path), Path: path, Why: "Chat only sends no open file", Withheld: true}}, nil
	}
	if attachment.Kind == protocol.AttachActive {
		return []briefing.Item{source.Active(path)}, nil
	}
	// Choosing a file answers any question about it, so only a deny rule stops the file itself.
	chosen, _ := vault.Resolve(path)
	source.Readable = func(read string) bool {
		return !c.now.HidesText(read) || slices.Contains([]string{path, chosen}, read) && !c.now.HidesName(read)
	}
	switch attachment.Kind {
	case "", protocol.AttachFile:
		return source.Attach(path)
	case protocol.AttachSelection:
		return source.Selection(path, attachment.Text, attachment.Line)
	}
	return nil, fmt.Errorf("unknown kind of attachment %q: use file, selection or active", attachment.Kind)
}
