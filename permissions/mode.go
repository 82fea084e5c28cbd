package permissions

import "fmt"

// A Mode sets what an agent may do without asking, and what it may never do.
// A value that is not one of the four constants allows nothing.
type Mode string

// The modes, from strictest to loosest.
const (
	ChatOnly Mode = "chat-only"
	ReadOnly Mode = "read-only"
	Standard Mode = "standard"
	Full     Mode = "full"
)

// Modes lists the modes from strictest to loosest.
func Modes() []Mode { return []Mode{ChatOnly, ReadOnly, Standard, Full} }

// ParseMode returns the mode with the given id.
func ParseMode(id string) (Mode, error) {
	for _, mode := range Modes() {
		if string(mode) == id {
			return mode, nil
		}
	}
	return "", fmt.Errorf("unknown mode %q: use chat-only, read-only, standard or full", id)
}

// Title is the mode's name as a user reads it.
func (m Mode) Title() string {
	switch m {
	case ChatOnly:
		return "Chat only"
	case ReadOnly:
		return "Read only"
	case Standard:
		return "Standard"
	case Full:
		return "Full access"
	}
	return fmt.Sprintf("unknown mode %q", string(m))
}
