package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"
)

// pinned returns version 1 of the protocol as it was released. Its file is never edited.
func pinned(t *testing.T) *wireSchema {
	text, err := os.ReadFile("testdata/protocol-1.json")
	if err != nil {
		t.Fatal(err)
	}
	var wire wireSchema
	if err := json.Unmarshal(text, &wire); err != nil {
		t.Fatal(err)
	}
	return &wire
}

func TestProtocolKeepsVersion1(t *testing.T) {
	now, err := protocolSchema()
	if err != nil {
		t.Fatal(err)
	}
	for _, change := range breakingChanges(pinned(t), now) {
		t.Errorf("this breaks clients of version 1: %s", change)
	}
}

func TestBreakingChangesAreFound(t *testing.T) {
	for want, change := range map[string]func(*wireSchema){
		"chaperone/status is gone":    func(w *wireSchema) { w.Methods = w.Methods[1:] },
		"Session.title is gone":       func(w *wireSchema) { w.Definitions["Session"].Properties.Delete("title") },
		"Mode has lost chat-only":     func(w *wireSchema) { w.Definitions["Mode"].Enum = w.Definitions["Mode"].Enum[1:] },
		"Event.seq has another type":  func(w *wireSchema) { w.Definitions["Event"].Properties.Value("seq").Type = "string" },
		"Approval.rules has another":  func(w *wireSchema) { w.Definitions["Approval"].Properties.Value("rules").Items.Type = "object" },
		"Session.id may now be":       func(w *wireSchema) { w.Definitions["Session"].Required = w.Definitions["Session"].Required[1:] },
		"NewSessionParams.mode is no": func(w *wireSchema) { w.Definitions["NewSessionParams"].Required = []string{"mode"} },
		"": func(w *wireSchema) {
			w.Definitions["Mode"].Enum = append(w.Definitions["Mode"].Enum, "new")
			w.Definitions["Session"].Required = append(w.Definitions["Session"].Required, "new")
			w.Definitions["PromptParams"].Properties.Set("new", &jsonschema.Schema{Type: "string"})
		},
	} {
		changed := pinned(t)
		change(changed)
		if got := strings.Join(breakingChanges(pinned(t), changed), "\n"); !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// A comparison follows the types of each method through two versions of the protocol.
type comparison struct {
	old, now *wireSchema
	changes  []string
}

func breakingChanges(old, now *wireSchema) []string {
	c := comparison{old: old, now: now}
	for _, was := range old.Methods {
		i := slices.IndexFunc(now.Methods, func(m wireMethod) bool { return m.Name == was.Name && m.Notification == was.Notification })
		if i < 0 {
			c.reportf("%s is gone", was.Name)
			continue
		}
		fromServer := was.Notification && strings.HasPrefix(was.Description, "To the client")
		c.compare(was.Name, was.Params, now.Methods[i].Params, !fromServer)
		c.compare(was.Name, was.Result, now.Methods[i].Result, false)
	}
	return c.changes
}

func (c *comparison) reportf(format string, args ...any) {
	if change := fmt.Sprintf(format, args...); !slices.Contains(c.changes, change) {
		c.changes = append(c.changes, change)
	}
}

func (c *comparison) compare(name string, was, is *jsonschema.Schema, fromClient bool) {
	if was != nil && was.Ref != "" {
		name = path.Base(was.Ref)
		was = c.old.Definitions[name]
	}
	if is != nil && is.Ref != "" {
		is = c.now.Definitions[path.Base(is.Ref)]
	}
	switch {
	case was == nil && (is == nil || !fromClient):
		return
	case was == nil:
		was = &jsonschema.Schema{Type: is.Type}
	case is == nil:
		c.reportf("%s is gone", name)
		return
	case was.Type != is.Type || was.Format != is.Format:
		c.reportf("%s has another type", name)
		return
	}
	for _, value := range was.Enum {
		if is.Enum != nil && !slices.Contains(is.Enum, value) {
			c.reportf("%s has lost %s", name, value)
		}
	}
	for _, key := range is.Required {
		if fromClient && !slices.Contains(was.Required, key) {
			c.reportf("%s.%s is now required", name, key)
		}
	}
	c.compare(name, was.Items, is.Items, fromClient)
	c.compare(name, was.AdditionalProperties, is.AdditionalProperties, fromClient)
	if was.Properties == nil {
		return
	}
	for key, field := range was.Properties.FromOldest() {
		if is.Properties == nil || is.Properties.Value(key) == nil {
			c.reportf("%s.%s is gone", name, key)
			continue
		}
		if !fromClient && slices.Contains(was.Required, key) && !slices.Contains(is.Required, key) {
			c.reportf("%s.%s may now be missing", name, key)
		}
		c.compare(name+"."+key, field, is.Properties.Value(key), fromClient)
	}
}
