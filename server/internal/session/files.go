package session

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"chaperone/permissions"
	"chaperone/protocol"
	"chaperone/server/internal/vault"
	"chaperone/server/internal/vault/undo"
)

// maxDiffBytes bounds the diff and the new text that an approval shows. Its input is always whole.
const maxDiffBytes = 1 << 20

// unsaved holds the files in which the user has typed without saving.
type unsaved struct {
	mu    sync.Mutex
	paths []string
}

// SetUnsaved replaces the list of files with unsaved typing. Neither the agent nor undo may change those.
func (m *Manager) SetUnsaved(paths []string) {
	var resolved []string
	for _, path := range paths {
		if target, err := vault.Resolve(path); err == nil {
			path = target
		}
		resolved = append(resolved, path)
	}
	m.unsaved.mu.Lock()
	defer m.unsaved.mu.Unlock()
	m.unsaved.paths = resolved
}

// within returns an unsaved file that is one of the paths or lies beneath one, or "".
func (u *unsaved) within(volume permissions.Volume, paths ...string) string {
	fold := func(path string) string {
		if volume.IgnoresUnicodeForm {
			path = norm.NFC.String(path)
		}
		if volume.IgnoresCase || volume.Windows {
			path = strings.ToLower(path)
		}
		return strings.TrimSuffix(filepath.ToSlash(path), "/") + "/"
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, file := range u.paths {
		if slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(fold(file), fold(path)) }) {
			return file
		}
	}
	return ""
}

func changed(effects permissions.Effects) []string {
	return slices.Concat(effects.Writes, effects.Deletes)
}

// endangered leaves out of the changed paths the folders that a call only makes, which touches nothing in them.
func endangered(effects permissions.Effects) []string {
	onlyMade := map[string]bool{}
	for _, op := range effects.Operations {
		made, seen := onlyMade[op.Path]
		onlyMade[op.Path] = op.Kind == permissions.OpMakeFolder && (made || !seen)
	}
	return slices.Concat(slices.DeleteFunc(slices.Clone(effects.Writes), func(path string) bool { return onlyMade[path] }), effects.Deletes)
}

// fingerprint stands for the present state of the files that a call changes. It is empty when it changes none.
func fingerprint(effects permissions.Effects) string {
	if len(changed(effects)) == 0 {
		return ""
	}
	state, err := undo.Fingerprint(effects)
	if err != nil {
		// Being unreadable is a state too, and differs from any that could be read.
		return err.Error()
	}
	return state
}

// protectFiles refuses a call that would overwrite what the user has typed, or whose approval its files have outrun.
func (t *Turn) protectFiles(c call, r ruling, given consent) *refusal {
	s := t.session
	if path := s.manager.unsaved.within(s.vault.Volume(), endangered(r.Effects)...); path != "" {
		return &refusal{
			decision: r.Decision, by: byPolicy,
			reason: fmt.Sprintf("%s has unsaved typing in the editor.", s.vault.Name(path)),
			advice: "Ask the user to save it, and then read it again.",
		}
	}
	if given.fingerprint == "" || given.fingerprint == fingerprint(r.Effects) {
		return nil
	}
	if given.proposal != nil {
		again := *given.proposal
		again.Fingerprint, again.Edits = fingerprint(r.Effects), s.previewEdits(c.Call.Call, r.Effects)
		if err := s.reopen(again, "A file changed after it was proposed, so it needs a new approval."); err != nil {
			return failure(err)
		}
	}
	return void(r.Decision)
}

// previewEdits shows what a file tool or a patch would do. An edit that cannot be worked out has only its input to show.
func (s *Session) previewEdits(call permissions.Call, effects permissions.Effects) []protocol.FileEdit {
	paths := changed(effects)
	if len(paths) == 0 {
		return nil
	}
	if patch := textField(decode(call.Input), "patch"); call.Tool == toolPatch {
		return []protocol.FileEdit{{Path: paths[0], URI: FileURI(paths[0]), Diff: shorten(patch, maxDiffBytes)}}
	}
	preview, err := undo.PreviewCall(s.vault.Vault, call.Tool, call.Input)
	if err != nil {
		return nil
	}
	edit := protocol.FileEdit{Path: preview.Path, URI: FileURI(preview.Path), Diff: shorten(preview.Diff, maxDiffBytes)}
	if len(preview.NewText) <= maxDiffBytes {
		edit.After = &preview.NewText
	}
	return []protocol.FileEdit{edit}
}
