// Package briefing gathers what the model is told of a vault without asking for it: the context
// at the start of a session, and what the user attaches. Neither the text nor the name of a private
// note is ever in it.
package briefing

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"chaperone/server/internal/vault"
	"chaperone/server/internal/vault/disk"
	"chaperone/server/internal/vault/note"
)

// An Item is one thing for the model, or one thing held back from it.
type Item struct {
	// Name is the path from the vault, or a title.
	Name string
	// Path is absolute, and empty for what is no single file.
	Path string
	Text string
	// Data is an image or a PDF, in place of Text.
	Data      []byte
	MediaType string
	// Why says why it is sent, or why not.
	Why string
	// Withheld items are for the user's eyes only. They have no text, and even their names must not be sent.
	Withheld bool
}

// Size returns the number of bytes that the item sends.
func (i Item) Size() int { return len(i.Text) + len(i.Data) }

// Render returns the text of the items for the model. It leaves out those withheld, and those with Data.
func Render(items []Item) string {
	var out strings.Builder
	for _, item := range items {
		if !item.Withheld && item.Data == nil {
			// A note cannot end its own element, and so cannot pass for the user's words.
			text := strings.ReplaceAll(strings.TrimRight(item.Text, "\n"), "</context", `<\/context`)
			fmt.Fprintf(&out, "<context name=%s why=%s>\n%s\n</context>\n", strconv.Quote(item.Name), strconv.Quote(item.Why), text)
		}
	}
	return out.String()
}

// A Source is where items come from.
type Source struct {
	View *vault.View
	// Readable applies the caller's deny rules to an absolute path. Nil denies nothing.
	Readable func(path string) bool
	// AttachedOnly sends no file but those that the user named, so embeds are not expanded.
	AttachedOnly bool
}

// A Refusal says why a file cannot be sent. It is for the user, as it names the file.
type Refusal struct {
	Name string
	// Why completes "it cannot be sent: ...".
	Why     string
	Private bool
}

func (r *Refusal) Error() string { return fmt.Sprintf("%s cannot be sent: %s", r.Name, r.Why) }

func (s Source) refuse(path string, cause error) *Refusal {
	why := cause.Error()
	if pathErr, ok := errors.AsType[*fs.PathError](cause); ok {
		why = pathErr.Err.Error()
	}
	if disk.Missing(cause) {
		why = "it does not exist"
	}
	return &Refusal{Name: s.View.Name(path), Why: why, Private: errors.As(cause, new(*vault.PrivateError))}
}

var (
	errDenied  = errors.New("a deny rule covers it")
	errOutside = errors.New("it lies outside the vault")
	errBinary  = errors.New("it is neither text, a PDF, nor a PNG, JPEG, GIF or WebP image")
	errNoRoom  = errors.New("there is no room left for it")
)

// find returns what a path leads to, unless that is private or denied, or outside the vault when confined.
func (s Source) find(path string, confined bool) (vault.Node, error) {
	node, err := s.View.Find(path)
	if err != nil {
		return node, err
	}
	if why := node.Marks().Private; why != "" {
		return node, &vault.PrivateError{Why: why}
	}
	if s.Readable != nil && (!s.Readable(path) || !s.Readable(node.Path)) {
		return node, errDenied
	}
	if _, inside := s.View.Rel(node.Path); confined && !inside {
		return node, errOutside
	}
	return node, nil
}

// asText decodes a file's bytes, of which the last character may have been cut.
func asText(data []byte) (string, error) {
	data = note.Decode(data)
	if bytes.IndexByte(data, 0) >= 0 {
		return "", errBinary
	}
	return strings.ToValidUTF8(string(data), "\ufffd"), nil
}

// A bundle collects items, each once, until its room is used up.
type bundle struct {
	Source
	items []Item
	seen  map[string]bool
	// textRoom and dataRoom are the bytes left for text, and for images and PDFs.
	textRoom, dataRoom int
}

// first reports whether key is new to the bundle.
func (b *bundle) first(key string) bool {
	if b.seen[key] {
		return false
	}
	if b.seen == nil {
		b.seen = map[string]bool{}
	}
	b.seen[key] = true
	return true
}

func (b *bundle) add(item Item) {
	if len(item.Text) > b.textRoom || len(item.Data) > b.dataRoom {
		b.withhold(item.Path, errNoRoom)
		return
	}
	b.textRoom -= len(item.Text)
	b.dataRoom -= len(item.Data)
	b.items = append(b.items, item)
}

func (b *bundle) withhold(path string, cause error) {
	if b.first("withheld " + path) {
		refusal := b.refuse(path, cause)
		b.items = append(b.items, Item{Name: refusal.Name, Path: path, Why: refusal.Why, Withheld: true})
	}
}
