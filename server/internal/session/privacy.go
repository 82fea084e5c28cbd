package session

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"chaperone/protocol"
	"chaperone/server/internal/judge"
)

// warnOfSentNotes says, once for each, which notes are private now but reached this session's model before.
func (s *Session) warnOfSentNotes() {
	s.warning.Lock()
	defer s.warning.Unlock()
	sent, err := s.manager.Store.SentFiles(s.id)
	if err != nil || len(sent) == 0 {
		return
	}
	now, err := s.snapshot()
	if err != nil {
		return
	}
	private := slices.DeleteFunc(sent, func(path string) bool { return now.View.Marks(path).Private == "" })
	if len(private) == 0 {
		return
	}
	var names []string
	for _, path := range private {
		names = append(names, s.vault.Name(path))
	}
	text := fmt.Sprintf("Private now, but sent to the model earlier in this chat: %s. It is hidden from here on. "+
		"What was sent stays in this conversation, so start a new session to leave it behind.", shorten(strings.Join(names, ", "), maxShownBytes))
	if s.journal.add(protocol.Event{Type: protocol.EventNotice, Level: protocol.LevelWarning, Text: text}) == nil {
		_ = s.manager.Store.ForgetSentFiles(s.id, private) // At worst the warning comes again.
	}
}

// warnOfSettings gives each problem of the settings once, and each private or locked entry that matches nothing.
func (s *Session) warnOfSettings(ctx context.Context, now *judge.Snapshot) {
	unmatched, _ := now.Unmatched(ctx)
	for _, problem := range slices.Concat(now.Settings.Problems, unmatched) {
		s.tellOnce(protocol.LevelWarning, problem.Error())
	}
}

func (s *Session) shellWrapper(context.Context, *judge.Snapshot) (string, error) { return "", nil }

func (t *Turn) maskPrivate(context.Context, call, ruling) *refusal { return nil }
