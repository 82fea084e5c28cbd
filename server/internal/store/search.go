package store

import "slices"

// A FoundSession is one that a search has found.
type FoundSession struct {
	Session
	// Excerpt is empty when the words are only in the title.
	Excerpt string
}

// SearchSessions returns those of a vault's sessions whose title, prompts and replies hold the words between them, latest first.
func (s *Store) SearchSessions(vault string, words Words) ([]FoundSession, error) {
	sessions, err := s.Sessions(vault)
	if err != nil {
		return nil, err
	}
	// The words may be in different turns, so the index is asked about each alone.
	for _, word := range words {
		trigrams := Words{word}.trigrams()
		if trigrams == "" || len(sessions) == 0 {
			continue
		}
		ids, err := query(s, textColumn, "SELECT DISTINCT session FROM chat_index(?) ORDER BY 1", trigrams)
		if err != nil {
			return nil, err
		}
		sessions = slices.DeleteFunc(sessions, func(session Session) bool {
			_, indexed := slices.BinarySearch(ids, session.ID)
			return !indexed && !session.Running && len(Words{word}.MissingFrom(session.Title)) > 0
		})
	}
	var found []FoundSession
	for _, session := range sessions {
		var said string
		if len(words) > 0 {
			if said, err = s.Conversation(session.ID); err != nil {
				return nil, err
			}
		}
		if len(words.MissingFrom(session.Title).MissingFrom(said)) == 0 {
			found = append(found, FoundSession{session, words.Excerpt(said)})
		}
	}
	return found, nil
}
