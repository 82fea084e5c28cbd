package undo

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"chaperone/server/internal/vault"
	"chaperone/server/internal/vault/disk"
)

const maxPreviewBytes = 2 << 20

// ErrNoPreview is returned for a tool that does not edit one file.
var ErrNoPreview = errors.New("the tool has no preview")

// A Preview shows the user what a call would do to a file.
type Preview struct {
	// Path is absolute, with its links followed.
	Path string
	// Diff is a unified diff. For a notebook it is that of the cell's source.
	Diff string
	// NewText is the whole file afterwards.
	NewText string
}

type replacement struct {
	Old string `json:"old_string"`
	New string `json:"new_string"`
	All bool   `json:"replace_all"`
}

type editInput struct {
	replacement
	cellEdit
	FilePath     string        `json:"file_path"`
	NotebookPath string        `json:"notebook_path"`
	Content      string        `json:"content"`
	Edits        []replacement `json:"edits"`
}

// PreviewCall works out the effect of a Write, Edit, MultiEdit or NotebookEdit call, and changes nothing.
// A relative path starts at the vault.
func PreviewCall(v *vault.Vault, tool string, raw json.RawMessage) (Preview, error) {
	if !slices.Contains([]string{"Write", "Edit", "MultiEdit", "NotebookEdit"}, tool) {
		return Preview{}, ErrNoPreview
	}
	var input editInput
	if err := json.Unmarshal(raw, &input); err != nil {
		return Preview{}, fmt.Errorf("reading the input of %s: %w", tool, err)
	}
	if tool == "NotebookEdit" {
		input.FilePath = input.NotebookPath
	}
	path, err := vault.Resolve(v.Abs(input.FilePath))
	if err != nil {
		return Preview{}, err
	}
	name := v.Name(path)
	oldName := "a/" + name
	data, _, err := disk.Read(path, nil, maxPreviewBytes)
	switch {
	case disk.Missing(err):
		oldName, err = "/dev/null", nil
	case err != nil:
		return Preview{}, fmt.Errorf("%s cannot be previewed: %w", name, err)
	case bytes.IndexByte(data, 0) >= 0:
		return Preview{}, fmt.Errorf("%s cannot be previewed: it is not UTF-8 text", name)
	}

	preview := Preview{Path: path, NewText: input.Content}
	before, after := string(data), ""
	switch tool {
	case "Edit":
		preview.NewText, err = replace(before, []replacement{input.replacement})
	case "MultiEdit":
		preview.NewText, err = replace(before, input.Edits)
	}
	if after = preview.NewText; tool == "NotebookEdit" {
		before, after, preview.NewText, err = input.apply(data)
	}
	if err != nil {
		return Preview{}, fmt.Errorf("%s: %w", name, err)
	}
	preview.Diff = udiff.Unified(oldName, "b/"+name, before, after)
	return preview, nil
}

func replace(text string, replacements []replacement) (string, error) {
	// The agent sees a file with CRLF as having LF, and writes it back with CRLF.
	crlf := strings.Contains(text, "\r\n")
	for _, r := range replacements {
		if crlf {
			toCRLF := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
			if old := toCRLF.Replace(r.Old); strings.Contains(text, old) {
				r.Old, r.New = old, toCRLF.Replace(r.New)
			}
		}
		switch count := strings.Count(text, r.Old); {
		case r.Old == "" && strings.TrimSpace(text) == "":
			text = r.New
		case r.Old == "" || count == 0:
			return "", errors.New("the text to replace is not in the file")
		case count > 1 && !r.All:
			return "", fmt.Errorf("the text to replace is in the file %d times", count)
		default:
			text = strings.ReplaceAll(text, r.Old, r.New)
		}
	}
	return text, nil
}

type cellEdit struct {
	CellID    string `json:"cell_id"`
	CellType  string `json:"cell_type"`
	NewSource string `json:"new_source"`
	EditMode  string `json:"edit_mode"`
}

// apply returns the cell's source before and after, and the new notebook.
func (e cellEdit) apply(data []byte) (before, after, text string, err error) {
	var notebook map[string]any
	var parsed struct{ Cells []map[string]any }
	if err := cmp.Or(json.Unmarshal(data, &notebook), json.Unmarshal(data, &parsed)); err != nil || notebook == nil {
		return "", "", "", errors.Join(errors.New("it is not a notebook"), err)
	}
	cells := parsed.Cells
	at := slices.IndexFunc(cells, func(cell map[string]any) bool { return cell["id"] == e.CellID })
	if n, err := strconv.Atoi(strings.TrimPrefix(e.CellID, "cell-")); at < 0 && err == nil && n >= 0 && n < len(cells) {
		at = n
	}
	if at < 0 && (e.CellID != "" || e.EditMode != "insert") || at >= 0 && cells[at] == nil {
		return "", "", "", fmt.Errorf("it has no cell %q", e.CellID)
	}
	switch e.EditMode {
	case "insert":
		cells = slices.Insert(cells, at+1, map[string]any{"cell_type": cmp.Or(e.CellType, "code"), "metadata": struct{}{}, "source": e.NewSource})
		after = e.NewSource
	case "delete":
		before = sourceOf(cells[at])
		cells = slices.Delete(cells, at, at+1)
	default:
		before, after = sourceOf(cells[at]), e.NewSource
		cells[at]["source"] = e.NewSource
		if e.CellType != "" {
			cells[at]["cell_type"] = e.CellType
		}
	}
	notebook["cells"] = cells
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	err = encoder.Encode(notebook)
	return before, after, out.String(), err
}

// sourceOf joins a cell's source, which is a string or a list of lines.
func sourceOf(cell map[string]any) string {
	source, _ := cell["source"].(string)
	lines, _ := cell["source"].([]any)
	for _, line := range lines {
		source += fmt.Sprint(line)
	}
	return source
}
