package protocol

import "encoding/json"

// PromptParams is what the user sends. The text is never searched for paths:
// an editor turns each @-mention into an attachment.
type PromptParams struct {
	SessionID   string       `json:"sessionId"`
	Text        string       `json:"text"`
	Attachments []Attachment `json:"attachments,omitzero"`
}

// The kinds of attachment.
const (
	AttachFile      = "file"
	AttachSelection = "selection"
	AttachActive    = "active"
)

// An Attachment is a file, a part of one, or pasted data.
type Attachment struct {
	// URI is a file URI, or a base64 data URI for a pasted image or file.
	URI string `json:"uri"`
	// Kind is file when missing. A private file or selection refuses the prompt. Active is the note
	// that happens to be open: only its path is sent, and not even that in Chat only or when it is private.
	Kind string `json:"kind,omitzero" jsonschema:"enum=file,enum=selection,enum=active"`
	// Name labels pasted data.
	Name string `json:"name,omitzero"`
	// Text is the selected text, which starts on Line (from 1).
	Text string `json:"text,omitzero"`
	Line int    `json:"line,omitzero"`
}

// The reasons for which a turn ends.
const (
	StopDone      = "done"
	StopCancelled = "cancelled"
	StopError     = "error"
)

// PromptResult says how a turn ended. It is the denial card when it has denials.
type PromptResult struct {
	StopReason string   `json:"stopReason" jsonschema:"enum=done,enum=cancelled,enum=error"`
	Denials    []Denial `json:"denials"`
	// Upgrades are the modes that would let a denied call through, strictest first.
	Upgrades []Mode `json:"upgrades"`
	// Error says what went wrong and what to do, when the stop reason is error.
	Error   string  `json:"error,omitzero"`
	Receipt Receipt `json:"receipt"`
}

// A Denial is a call that was not run.
type Denial struct {
	Tool   string          `json:"tool"`
	Input  json.RawMessage `json:"input"`
	Reason string          `json:"reason"`
	// Summary is the call's command, path or address.
	Summary string `json:"summary"`
	// Rules would let the call through without a change of mode.
	Rules []string `json:"rules,omitzero"`
	// ByUser is set when the user chose deny. No upgrade is offered for that.
	ByUser bool `json:"byUser,omitzero"`
}

// A Preview lists what goes to the model with a prompt.
type Preview struct {
	Items []ContextItem `json:"items"`
}

// A ContextItem is one thing sent with a prompt, or held back from it.
type ContextItem struct {
	Name  string `json:"name"`
	URI   string `json:"uri,omitzero"`
	Bytes int    `json:"bytes"`
	// Why says why it is sent, or why not.
	Why      string `json:"why"`
	Withheld bool   `json:"withheld,omitzero"`
}

// A Receipt says what a turn did. Paths inside the vault are relative to it.
type Receipt struct {
	Read    []string `json:"read"`
	Changed []Change `json:"changed"`
	Hosts   []string `json:"hosts"`
	// Uncovered are the commands whose changes are not known, and so cannot be undone.
	Uncovered []string `json:"uncovered"`
}

// A Change is one file that a turn changed, or a folder that it moved whole.
type Change struct {
	Path string `json:"path"`
	URI  string `json:"uri"`
	Kind string `json:"kind" jsonschema:"enum=created,enum=edited,enum=deleted,enum=moved"`
	// From is the old path of what was moved. Undoing the move also brings back a file that it replaced.
	From string `json:"from,omitzero"`
	// NoUndo says why no copy was kept.
	NoUndo string `json:"noUndo,omitzero"`
}

// UndoParams names a turn, or one of its files.
type UndoParams struct {
	SessionID string `json:"sessionId"`
	Turn      int    `json:"turn"`
	// URI is one file of the turn's receipt. Missing means all of them.
	URI string `json:"uri,omitzero"`
	// Force also undoes the changes that are in conflict. What undo removes or overwrites is always saved first.
	Force bool `json:"force,omitzero"`
}

// UndoResult says what became of each file.
type UndoResult struct {
	Files []UndoneFile `json:"files"`
}

// An UndoneFile is the outcome of undoing one file.
type UndoneFile struct {
	Path string `json:"path"`
	URI  string `json:"uri"`
	// Outcome is conflict when the file has changed since, or another is in its way: ask the user, then send force.
	Outcome string `json:"outcome" jsonschema:"enum=restored,enum=conflict,enum=failed"`
	// Detail gives the cause, or the place where the newer text was saved.
	Detail string `json:"detail,omitzero"`
	// NowPath and NowURI say where the file is, if it has been renamed since the turn.
	NowPath string `json:"nowPath,omitzero"`
	NowURI  string `json:"nowUri,omitzero"`
	// Saved is missing when there was nothing to save.
	Saved *SavedCopies `json:"saved,omitzero"`
}

// SavedCopies hold what an undo removed or overwrote or, after a failure, the text that it could not put back.
// They stay when the chat is deleted.
type SavedCopies struct {
	URIs []string `json:"uris"`
}
