package undo

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"chaperone/server/internal/vault"
	"chaperone/server/internal/vault/vaulttest"
)

func TestPreview(t *testing.T) {
	v, err := vault.Open(vaulttest.New(t, vaulttest.Files{
		"a.md": "one\ntwo\none\n", "dos.md": "one\r\ntwo\r\n", "n.ipynb": `{"cells":[{"id":"x","source":["a\n","b\n"]}],"nbformat":4}`,
	}))
	if err != nil {
		t.Fatal(err)
	}
	for call, want := range map[string][2]string{
		`Write {"file_path":"new.md","content":"x\n"}`:                                       {"--- /dev/null\n+++ b/new.md\n@@ -0,0 +1 @@\n+x\n", "x\n"},
		`Edit {"file_path":"a.md","old_string":"two","new_string":"2"}`:                      {" one\n-two\n+2\n one\n", "one\n2\none\n"},
		`Edit {"file_path":"a.md","old_string":"one","new_string":"1","replace_all":true}`:   {"+1\n", "1\ntwo\n1\n"},
		`Edit {"file_path":"dos.md","old_string":"one\ntwo","new_string":"one\n2"}`:          {"+2\r\n", "one\r\n2\r\n"},
		`MultiEdit {"file_path":"a.md","edits":[{"old_string":"two\n","new_string":""}]}`:    {"-two\n", "one\none\n"},
		`NotebookEdit {"notebook_path":"n.ipynb","cell_id":"x","new_source":"a\nc\n"}`:       {" a\n-b\n+c\n", `"source": "a\nc\n"`},
		`NotebookEdit {"notebook_path":"n.ipynb","cell_id":"cell-0","edit_mode":"delete"}`:   {"-a\n-b\n", `"cells": []`},
		`NotebookEdit {"notebook_path":"n.ipynb","edit_mode":"insert","new_source":"new\n"}`: {"+new\n", `"source": "new\n"`},
		`Edit {"file_path":"a.md","old_string":"one","new_string":"1"}`:                      {"2 times"},
		`Edit {"file_path":"a.md","old_string":"six","new_string":"6"}`:                      {"not in the file"},
		`NotebookEdit {"notebook_path":"n.ipynb","cell_id":"y"}`:                             {`no cell "y"`},
	} {
		tool, input, _ := strings.Cut(call, " ")
		preview, err := PreviewCall(v, tool, []byte(input))
		if !strings.Contains(fmt.Sprint(preview.Diff, err), want[0]) || !strings.Contains(preview.NewText, want[1]) {
			t.Errorf("%s = %q, %v, want %q", call, preview, err, want)
		}
	}
	if _, err := PreviewCall(v, "Bash", []byte("{}")); !errors.Is(err, ErrNoPreview) {
		t.Errorf("Bash: %v", err)
	}
}
