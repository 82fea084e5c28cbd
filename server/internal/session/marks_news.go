package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"chaperone/protocol"
	"chaperone/server/internal/judge"
	"chaperone/server/internal/settings"
	"chaperone/server/internal/vault"
)

// marksNews tells a chat how its vault's marks have changed. None of it goes to the model.
type marksNews struct {
	session *Session

	// mu keeps two goroutines from telling of the same note.
	mu sync.Mutex
	// checked is the index under which the files that were sent have been looked at.
	checked *vault.Index
	// releasedUntil is the time of the last note that the chat was told is public.
	releasedUntil time.Time
	// matched are the settings and index under which the entries were last seen to match.
	matchedSettings *settings.Effective
	matchedIndex    *vault.Index
}

// beforePrompt gives once each problem of the settings, each entry that matches nothing,
// and each note that stays private without a mark and that no editor has told of.
func (n *marksNews) beforePrompt(ctx context.Context, now *judge.Snapshot) {
	s := n.session
	problems := now.Settings.Problems
	index, err := now.View.Index(ctx, nil)
	n.mu.Lock()
	isNew := err == nil && (index != n.matchedIndex || now.Settings != n.matchedSettings)
	n.matchedIndex, n.matchedSettings = index, now.Settings
	n.mu.Unlock()
	if isNew {
		unmatched, _ := now.Unmatched(ctx)
		problems = slices.Concat(problems, unmatched)
		if kept := s.vault.Untold(index); len(kept) > 0 {
			s.tellOnce(s.vault.DescribeKept(kept) + ` To change that, choose "Remove private mark" in the editor.`)
		}
		if index.Unsaved != "" {
			s.tellOnce("A private note that is moved while Chaperone is not running may be missed, because " + index.Unsaved)
		}
		if err := s.manager.Settings.SyncLists(s.vault.Root()); err != nil {
			s.tellOnce("Obsidian Sync will not carry your marks to other computers: " + err.Error())
		}
	}
	for _, problem := range problems {
		s.tellOnceOf(problem.File+problem.Message, problem.Error())
	}
}

// DescribeKept says that files stay private although no mark covers them.
func (v *Vault) DescribeKept(kept []vault.Kept) string {
	if len(kept) == 1 {
		return fmt.Sprintf("%s stays private, because %s.", v.Name(kept[0].Path), kept[0].Why)
	}
	var names []string
	for _, k := range kept {
		names = append(names, v.Name(k.Path))
	}
	slices.Sort(names)
	return "These were moved or copied from private notes, and stay private: " + listSome(names) + "."
}

// update tells what has become public, and what has become private after it was sent. After an error the next turn looks again.
func (n *marksNews) update() {
	n.mu.Lock()
	defer n.mu.Unlock()
	s := n.session
	now, err := s.snapshot()
	if err != nil {
		return
	}
	index, err := now.View.Index(s.life, nil)
	if err != nil || index == n.checked && !n.sentOutside() {
		return
	}
	if errors.Join(n.tellReleased(now), n.warnOfSent(now)) == nil {
		n.checked = index
	}
}

// sentOutside reports whether the chat may have sent a file that the vault's own survey does not judge.
func (n *marksNews) sentOutside() bool {
	s := n.session
	quoted, err := s.manager.Store.SentFiles(s.id, true)
	return err != nil || len(n.checked.Vaults) > 0 || slices.ContainsFunc(quoted, func(path string) bool { return !s.vault.Holds(path) })
}

func (n *marksNews) tellReleased(now *judge.Snapshot) error {
	s := n.session
	public, until, err := now.View.Released(s.life, n.releasedUntil)
	if n.releasedUntil = until; public.Empty() {
		return err
	}
	var names []string
	for _, folder := range public.Folders {
		names = append(names, s.vault.Name(folder)+"/")
	}
	for _, file := range public.Files {
		names = append(names, s.vault.Name(file))
	}
	s.journal.notice(protocol.LevelWarning, "No longer private, so the agent can now read: "+listSome(names)+".")
	return err
}

// warnOfSent says, once for each, which notes are private now but reached this session's model before.
func (n *marksNews) warnOfSent(now *judge.Snapshot) error {
	s := n.session
	store := s.manager.Store
	quoted, quotedErr := store.SentFiles(s.id, true)
	named, namedErr := store.SentFiles(s.id, false)
	if err := errors.Join(quotedErr, namedErr); err != nil {
		return err
	}
	var private, texts, names []string
	sent := slices.Concat(quoted, named)
	isPrivate := now.View.PrivateAmong(sent)
	for i, path := range sent {
		if !isPrivate[path] {
			continue
		}
		private = append(private, path)
		// A command that read a whole folder has quoted the files of it that it named.
		holds := func(folder string) bool { return isBeneath(folder, path) }
		if i < len(quoted) || slices.ContainsFunc(quoted, holds) {
			texts = append(texts, s.vault.Name(path))
		} else {
			names = append(names, s.vault.Name(path))
		}
	}
	if len(private) == 0 {
		return nil
	}
	text := sentEarlier(texts, "text") + sentEarlier(names, "name") +
		"What was sent stays in this conversation, so start a new session to leave it behind."
	if err := s.journal.add(protocol.Event{Type: protocol.EventNotice, Level: protocol.LevelWarning, Text: text}); err != nil {
		return err
	}
	return store.ForgetSentFiles(s.id, private)
}

// sentEarlier is the sentence for the files of which that part was sent, or "" for none.
func sentEarlier(files []string, part string) string {
	switch len(files) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("%s is private now, but its %s was sent to the model earlier in this chat. ", files[0], part)
	}
	return fmt.Sprintf("These are private now, but the %s of each was sent to the model earlier in this chat: %s. ", part, listSome(files))
}

func listSome(names []string) string {
	const most = 10
	list := strings.Join(names[:min(len(names), most)], ", ")
	if len(names) > most {
		list += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return list
}
