package capabilities

import (
	"fmt"

	"chaperone/permissions"
)

//go:generate go test -run TestTheDocsTable -update

// Needs is what a session relies on.
type Needs struct {
	Mode permissions.Mode
	Plan bool
	// Private and Locked are set when the vault has such notes.
	Private, Locked bool
	// Rules is set when a deny or ask rule is in force.
	Rules bool
}

// A Gap is a promise that a session needs and its engine does not keep, or keeps only in part.
type Gap struct {
	// Name is what the user accepts: chat-only, read-only, standard, plan, private, locked or rules.
	Name string
	// Text says what can happen, in a sentence or two.
	Text string
	// MustAccept is set when no prompt may be sent until the user has accepted the gap.
	MustAccept bool
}

// A promise is one row of the parity table.
type promise struct {
	name string
	// claim completes the sentence "Chaperone promises that ...".
	claim      string
	neededBy   func(Needs) bool
	mustAccept bool
}

func promises() []promise {
	// A mode that is not known needs what every mode needs.
	mode := func(mode permissions.Mode) func(Needs) bool {
		return func(n Needs) bool {
			_, err := permissions.ParseMode(string(n.Mode))
			return n.Mode == mode || err != nil
		}
	}
	return []promise{
		{"chat-only", "Chat only sends nothing from the vault or the agent's set-up, and runs only web tools", mode(permissions.ChatOnly), true},
		{"read-only", "Read only reads the vault and changes nothing", mode(permissions.ReadOnly), true},
		{"standard", "Standard asks before commands, deletions and paths outside the vault", mode(permissions.Standard), false},
		{"plan", "Plan changes nothing until the plan is approved", func(n Needs) bool { return n.Plan }, true},
		{"private", "private notes stay out of context, reads, searches and listings", func(n Needs) bool { return n.Private }, true},
		{"locked", "locked notes are not changed", func(n Needs) bool { return n.Locked }, true},
		{"rules", "deny and ask rules apply to every call", func(n Needs) bool { return n.Rules }, false},
	}
}

// kept marks a promise that holds on an engine from its MinVersion on.
const kept = "kept"

// parity maps each promise to kept, or to what can happen instead. A promise that is left out is not kept.
func parity(engine string) map[string]string {
	switch engine {
	case "claude", "codex":
		return map[string]string{
			"chat-only": kept, "read-only": kept, "standard": kept, "plan": kept, "private": kept, "locked": kept, "rules": kept,
		}
	case "gemini":
		return map[string]string{
			"chat-only": "Gemini CLI still sends your own ~/.gemini/GEMINI.md, and the path of your home folder. Nothing from the vault is sent.",
			"private":   "Gemini CLI lists the vault's folders for the model, with the names of private notes, and a script that you allow can read them. Its own reads of them are denied.",
			"read-only": kept, "standard": kept, "plan": kept, "locked": kept, "rules": kept,
		}
	case "cursor":
		return map[string]string{
			"chat-only": "Cursor keeps its file tools and may send your own Cursor rules and MCP servers, though it starts in an empty folder.",
			"read-only": "Cursor reads without asking, also outside the vault, and only its own ask mode keeps it from editing.",
			"standard":  "Cursor reads and edits files without asking, and its own settings can let commands run unasked.",
			"plan":      "Only Cursor's own plan mode keeps it from editing.",
			"private":   "Cursor reads and searches files without asking, so private notes are not protected.",
			"locked":    "Cursor edits files without asking, so locked notes are not protected.",
			"rules":     "Deny and ask rules apply only to the calls that Cursor asks about, which leaves out reads and edits.",
		}
	}
	return nil
}

// Gaps returns the promises that a session needs and does not get from the named engine.
//
// An unknown engine keeps none, and nor does a version older than the engine's MinVersion.
// An empty version counts as a supported one, because an engine checks its gate as it starts.
func Gaps(engine, version string, needs Needs) []Gap {
	known, ok := Lookup(engine)
	holds := parity(engine)
	var gaps []Gap
	for _, promise := range promises() {
		if !promise.neededBy(needs) {
			continue
		}
		gap := Gap{Name: promise.name, Text: holds[promise.name], MustAccept: promise.mustAccept}
		switch {
		case !ok || gap.Text == "":
			gap.Text = fmt.Sprintf("On the engine %q it is not known that %s.", engine, promise.claim)
			gap.MustAccept = true
		case known.Outdated(version):
			gap.Text = fmt.Sprintf("%s %s is too old to promise that %s. Update it with `%s`.", known.Title, version, promise.claim, known.Update)
			gap.MustAccept = true
		case gap.Text == kept:
			continue
		}
		gaps = append(gaps, gap)
	}
	return gaps
}
