package session

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"chaperone/permissions"
	"chaperone/server/internal/store"
)

// isProposed reports whether a call is exactly the one that a proposal holds. A command must also start in the same folder.
func (s *Session) isProposed(proposal store.Approval, call permissions.Call) bool {
	kept := permissions.Call{Tool: proposal.Tool, Input: proposal.Input, Cwd: cmp.Or(proposal.Cwd, s.vault.Root())}
	call.Cwd = cmp.Or(call.Cwd, s.vault.Root())
	if kept.Tool != call.Tool || isShell(call) && kept.Cwd != call.Cwd {
		return false
	}
	made := essence(call)
	return made != nil && sameValue(essence(kept), made)
}

// essence decodes a call's input, less what an agent's CLI changes between the model and the gate
// without changing what the call does. Otherwise a call that was proposed ahead could never be made.
func essence(call permissions.Call) any {
	input := decode(call.Input)
	fields, _ := input.(map[string]any)
	switch {
	case isShell(call):
		delete(fields, "description")
		fields["command"] = strings.TrimPrefix(textField(input, "command"), "cd "+call.Cwd+" && ")
	case isFileTool(call):
		if path := textField(input, "file_path"); filepath.IsLocal(path) && !strings.Contains(path, "..") && !strings.HasPrefix(path, "~") {
			fields["file_path"] = filepath.Join(call.Cwd, path)
		}
		if fields["replace_all"] == false {
			delete(fields, "replace_all")
		}
	}
	return input
}

// resembles reports whether a call may be a changed or wrapped form of a proposal.
func resembles(proposal store.Approval, call permissions.Call) bool {
	kept := permissions.Call{Tool: proposal.Tool, Input: proposal.Input}
	if isShell(kept) && isShell(call) {
		words := commandWords(kept)
		return len(words) > 0 && slices.Contains(commandWords(call), words[0])
	}
	if isFileTool(kept) && isFileTool(call) {
		return summarize(kept) == summarize(call)
	}
	target := textField(decode(call.Input), "tool")
	return proposal.Tool == call.Tool || target != "" && strings.HasSuffix(proposal.Tool, "__"+target)
}

// commandWords splits a command at whatever is not part of a name, so that quotes and folders hide no program.
func commandWords(call permissions.Call) []string {
	return strings.FieldsFunc(summarize(call), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// plainJSON spells an input as a model would, without the escapes for HTML that storing it has added.
func plainJSON(input json.RawMessage) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(decode(input)) // What was decoded from JSON encodes.
	return strings.TrimSpace(text.String())
}
