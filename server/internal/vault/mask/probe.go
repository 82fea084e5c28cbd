package mask

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"chaperone/server/internal/vault"
)

const probeTimeout = 30 * time.Second

// Probe masks a scratch vault and reads it through the wrapper. It returns nil only if a private folder and
// a private note were hidden, and a public note was not. The error completes [Unavailable]'s sentence.
func Probe(ctx context.Context, binary string) error {
	dir, err := os.MkdirTemp("", "chaperone-probe")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	m, err := New(filepath.Join(dir, "mask"), Options{Binary: binary})
	if err != nil {
		return err
	}
	root := filepath.Join(dir, "vault")
	if err := errors.Join(
		os.MkdirAll(filepath.Join(root, "folder"), 0o700),
		os.WriteFile(filepath.Join(root, "folder", "a"), []byte("leak "), 0o600),
		os.WriteFile(filepath.Join(root, "single"), []byte("leak "), 0o600),
		os.WriteFile(filepath.Join(root, "public"), []byte("control"), 0o600),
	); err != nil {
		return err
	}
	v, err := vault.Open(root)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if _, err := m.Refresh(ctx, v.View([]string{"folder/", "single"}, nil)); err != nil {
		return err
	}
	command := exec.CommandContext(ctx, m.Path(), "cat folder/a single 2>/dev/null; cat public")
	var complaint strings.Builder
	command.Dir, command.Stderr, command.WaitDelay = root, &complaint, time.Second
	switch output, err := command.Output(); {
	case err != nil:
		return fmt.Errorf("%s does not work here (%w): %s", filepath.Base(m.tool), err, strings.TrimSpace(complaint.String()))
	case strings.Contains(string(output), "leak") || !strings.HasSuffix(string(output), "control"):
		return fmt.Errorf("%s did not hide a test file", filepath.Base(m.tool))
	}
	return nil
}

// Coverage says how much of what is private is masked.
type Coverage struct {
	// Folders and Files count the private folders, and the private files outside them, that are masked.
	Folders, Files int
	// Unmasked are the absolute private paths that were too many to mask.
	Unmasked []string
	// Key changes when the masked paths do.
	Key string
}

// Notice tells the user exactly what a script can still see. It is empty when nothing is private.
func (c Coverage) Notice() string {
	if c.Folders+c.Files == 0 {
		return ""
	}
	text := "Private notes are hidden from the scripts that the agent runs."
	if len(c.Unmasked) > 0 {
		text = fmt.Sprintf("Only %d of %d private notes and folders can be hidden from the scripts that the agent runs. "+
			"A script can read the rest: %s and those after it in order of path. Move them into a private folder to hide them all.",
			c.Folders+c.Files, c.Folders+c.Files+len(c.Unmasked), c.Unmasked[0])
	}
	if c.Files > 0 {
		return text + " A script can still see the names of private notes that are not in a private folder, and whatever git has recorded of any."
	}
	return text + " A script can still see whatever git has recorded of them."
}

// Unavailable tells the user what is not covered after [Probe] or [New] has failed.
func Unavailable(cause error) string {
	return fmt.Sprintf("Private notes cannot be hidden from scripts here: %v. The agent's own reads and searches, and commands that Chaperone "+
		"understands, still leave them out. A script or another program that you let it run can read them.", cause)
}
