package session

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chaperone/permissions"
	"chaperone/server/internal/vault"
)

// addToReceipt notes what a finished call read, fetched, and may have changed unseen.
func (t *Turn) addToReceipt(c call, effects permissions.Effects, succeeded bool) {
	// A command that fails may have printed a file first. A file tool that fails has not.
	// Our grep lists the files that it quoted, not the folder that it searched.
	if succeeded && c.Tool != toolGrep || isShell(c.Call.Call) {
		t.addReads(c.withoutScratch(effects.Reads))
	}
	// The model knows what it wrote as well as what it read.
	if succeeded && !isShell(c.Call.Call) {
		if err := t.session.manager.Store.AddSentFiles(t.session.id, effects.Writes, true); err != nil {
			t.stop(err)
		}
	}
	uncovered := effects.Opaque
	if command := c.detached(); command != "" && len(effects.Operations) > 0 {
		uncovered = append(slices.Clip(uncovered), command) // It may go on after the turn, when nothing is recorded.
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.receipt.Hosts = appendNew(t.receipt.Hosts, effects.Hosts...)
	for _, command := range uncovered {
		t.receipt.Uncovered = appendNew(t.receipt.Uncovered, shorten(command, maxShownBytes))
	}
}

func (c call) withoutScratch(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), c.scratch())
}

// scratch returns a test for the agent's own working files, its plan and its spilled output, which are none of the user's.
func (c call) scratch() func(path string) bool {
	var dirs []string
	for _, dir := range append([]string{c.Scratch.Plans}, c.Scratch.Output...) {
		if dir, err := vault.Resolve(dir); err == nil {
			dirs = append(dirs, dir)
		}
	}
	return func(path string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool { return path == dir || isBeneath(dir, path) })
	}
}

func isBeneath(dir, path string) bool { return strings.HasPrefix(path, dir+string(filepath.Separator)) }

// addReads notes that the text of these files, or of files in these folders, reached the model.
func (t *Turn) addReads(paths []string) {
	s := t.session
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { _, err := os.Stat(path); return err != nil })
	if err := s.manager.Store.AddSentFiles(s.id, paths, true); err != nil {
		t.stop(err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, path := range paths {
		t.receipt.Read = appendNew(t.receipt.Read, s.vault.Name(path))
	}
}

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
