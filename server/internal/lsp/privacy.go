package lsp

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	lsp "go.lsp.dev/protocol"

	"chaperone/server/internal/session"
	"chaperone/server/internal/vault"
)

// renamePause gives the editor time to report a rename, after which the note's entry covers it again.
const renamePause = 700 * time.Millisecond

// privacyOffers keeps one message from being shown twice.
type privacyOffers struct {
	// kept is held while the notes that stay private are gathered.
	kept sync.Mutex
	// lost maps a vault's folder to the loss that was last offered for it.
	lost sync.Map
}

// marksChanged tells the user of what stays in force although its mark has gone, and offers to let it go.
func (s *server) marksChanged(v *session.Vault) {
	s.spawn(func() { s.offerLostList(v) })
	s.spawn(func() { s.offerKept(v) })
}

func (s *server) offerLostList(v *session.Vault) {
	now, err := v.Judge.Now()
	if err != nil {
		return
	}
	lost := now.Settings.Lost
	if before, _ := s.offers.lost.Swap(v.Root(), lost); lost == "" || before == lost {
		return
	}
	text := fmt.Sprintf("Chaperone: in %s, %s. Its private notes, locks and rules stay in force.", filepath.Base(v.Root()), lost)
	switch s.choose(s.life, text, []string{"Put it back", "Drop it"}) {
	case 0:
		err = s.services.Settings.RestoreLists(v.Root())
	case 1:
		err = s.services.Settings.DropLostLists(v.Root())
	default:
		return
	}
	s.settled(v, err)
}

func (s *server) offerKept(v *session.Vault) {
	kept := s.gatherKept(v)
	// Editors stress the first button, so it is the one that is safe to press in a hurry.
	if len(kept) == 0 || s.choose(s.life, "Chaperone: "+v.DescribeKept(kept), []string{"Keep private", "Make public"}) != 1 {
		return
	}
	var err error
	for _, k := range kept {
		err = errors.Join(err, v.MakePublic(s.life, k.Path))
	}
	s.settled(v, err)
}

// gatherKept returns the notes that the user has not heard of, and that are still without a mark after a pause.
func (s *server) gatherKept(v *session.Vault) []vault.Kept {
	s.offers.kept.Lock()
	defer s.offers.kept.Unlock()
	untold := func() []vault.Kept {
		index, err := v.Index(s.life, nil)
		if err != nil {
			return nil
		}
		return v.Untold(index)
	}
	before := untold()
	if len(before) == 0 {
		return nil
	}
	select {
	case <-s.life.Done():
		return nil
	case <-time.After(renamePause):
	}
	kept := slices.DeleteFunc(untold(), func(k vault.Kept) bool { return !slices.Contains(before, k) })
	_ = v.MarkTold(s.life, kept) // At worst they are told of again.
	return kept
}

func (s *server) settled(v *session.Vault, err error) {
	if err != nil {
		s.show(lsp.MessageTypeError, err.Error())
	}
	v.Manager().SettingsChanged()
}

// filesChanged is for the notifications that files were made or deleted, among which may be a private note's copy.
func (s *server) filesChanged(noParams) (any, error) {
	m, err := s.manager()
	if err == nil {
		m.NotesChanged()
	}
	return nil, err
}
