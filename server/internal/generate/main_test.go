package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"chaperone/server/internal/settings"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	files, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		got, err := os.ReadFile(filepath.Join(root, name))
		if err != nil || !bytes.Equal(bytes.ReplaceAll(got, []byte("\r\n"), []byte("\n")), want) {
			t.Errorf("%s does not match its Go source. Repair it with:\n\tgo generate ./server/internal/generate", name)
		}
	}
}

func TestExamplesInTheSettingsPageAreValid(t *testing.T) {
	examples := regexp.MustCompile("(?s)```jsonc\\s+// (\\S+)(.*?)```").FindAllStringSubmatch(settingsHead, -1)
	if len(examples) == 0 {
		t.Fatal("no example was found")
	}
	for _, example := range examples {
		for _, problem := range settings.Diagnose(example[1], []byte(example[2])) {
			t.Error(problem)
		}
	}
}
