package undo

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"chaperone/server/internal/vault/disk"
)

// Move makes the store in dir, which must not be open, put files back beneath the folder to, and no longer beneath from.
func Move(dir, from, to string) error {
	moved := func(path string) string {
		if rest, ok := strings.CutPrefix(path, from); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
			return to + rest
		}
		return path
	}
	found, err := os.ReadDir(filepath.Join(dir, "turns"))
	if disk.Missing(err) {
		return nil
	}
	for _, entry := range found {
		if file := filepath.Join(dir, "turns", entry.Name()); err == nil && filepath.Ext(file) == ".json" {
			err = moveTurn(file, moved)
		}
	}
	if err != nil {
		return fmt.Errorf("moving the undo copies: %w", err)
	}
	return nil
}

func moveTurn(file string, moved func(string) string) error {
	var t turn
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &t)
	}
	if err != nil {
		return err
	}
	t.Files = withKeys(t.Files, moved)
	for _, kept := range t.Pending {
		kept.Before = withKeys(kept.Before, moved)
		for _, paths := range [][]string{kept.Roots, kept.Above} {
			for i, path := range paths {
				paths[i] = moved(path)
			}
		}
	}
	if data, err = json.Marshal(t); err != nil {
		return err
	}
	return disk.Replace(file, data, 0o600)
}

func withKeys[V any](old map[string]V, change func(string) string) map[string]V {
	changed := make(map[string]V, len(old))
	for key, value := range old {
		changed[change(key)] = value
	}
	return changed
}
