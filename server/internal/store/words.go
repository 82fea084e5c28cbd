package store

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// fold drops case and accents. The indexes hold what it returns, so a change to it needs a migration.
// SQLite's own folding knows only Latin accents.
func fold(text string) string {
	folded := make([]byte, 0, len(text))
	for _, r := range text {
		folded = appendFolded(folded, r)
	}
	return string(folded)
}

func appendFolded(folded []byte, r rune) []byte {
	switch r = unicode.ToLower(unicode.ToUpper(r)); {
	case unicode.IsControl(r):
		return append(folded, ' ')
	case r < utf8.RuneSelf:
		return append(folded, byte(r))
	case r == 'ß':
		return append(folded, "ss"...)
	}
	// A stroke is part of its letter, and does not come off as an accent does.
	if i := slices.Index([]rune{'ø', 'ł', 'đ'}, r); i >= 0 {
		return append(folded, "old"[i])
	}
	for _, part := range norm.NFD.String(string(r)) {
		if isAccent := '\u0300' <= part && part <= '\u036f'; !isAccent {
			folded = utf8.AppendRune(folded, part)
		}
	}
	return folded
}
