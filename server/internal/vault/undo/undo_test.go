package undo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"chaperone/server/internal/vault"
	"chaperone/server/internal/vault/vaulttest"
)

type fixture struct {
	*testing.T
	root  string
	store *Store
}

func setUp(t *testing.T, limits Limits) *fixture {
	f := &fixture{T: t, root: vaulttest.New(t, vaulttest.Files{
		"a.md": "alpha\n", "b.md": "beta\n", "dir/sub/c.md": "gamma\n", "dir/empty/": "", "dir/link": "-> ../a.md", "to-b.md": "-> b.md",
	})}
	f.sh("chmod 750 a.md dir/sub; ln b.md hard.md")
	f.restart(limits)
	return f
}

func (f *fixture) restart(limits Limits) {
	var err error
	if f.store, err = Open(filepath.Join(f.root, "../undo"), limits); err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) sh(script string) string { return vaulttest.Shell(f, f.root, script) }

func (f *fixture) listing() string {
	return f.sh(`find . | sort | while read -r p; do echo "$p $(ls -ld "$p" | cut -c1-10) $(readlink "$p" || cat "$p" 2>/dev/null)"; done`)
}

func (f *fixture) keep(turn int, names ...string) *Kept {
	for i, name := range names {
		names[i] = filepath.Join(f.root, name)
	}
	kept, err := f.store.Keep(turn, names)
	if err != nil {
		f.Fatal(err)
	}
	return kept
}

// call runs a script as the agent would, with these paths known.
func (f *fixture) call(turn int, script string, names ...string) {
	kept := f.keep(turn, names...)
	f.sh(script)
	if err := f.store.Settle(kept); err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) short(value any) string {
	return strings.ReplaceAll(fmt.Sprint(value), f.root+"/", "")
}

func (f *fixture) undo(turn int, options Options, want string) []Undone {
	f.Helper()
	results, err := f.store.Undo(turn, options)
	if got := f.short(results); err != nil || !strings.Contains(got, want) {
		f.Fatalf("Undo = %s, %v, want %q", got, err, want)
	}
	return results
}

func TestUndoPutsAllBack(t *testing.T) {
	for _, test := range []struct{ script, paths, changes string }{
		{"echo x >>a.md", "a.md b.md", "{a.md edited }"},
		{"chmod 600 a.md", "a.md", "{a.md edited }"},
		{"echo x >to-b.md", "to-b.md", "{b.md edited }"},
		{"ln -sf a.md to-b.md", "to-b.md", "{to-b.md edited }"},
		{"mkdir -p x/y; echo x >x/y/new.md", "x/y/new.md", "{x/y/new.md created }"},
		{"mv a.md new.md", "a.md new.md", "{a.md deleted } {new.md created }"},
		{"rm -r dir", "dir", "{dir/empty deleted } {dir/link deleted } {dir/sub/c.md deleted }"},
		{"mv dir/sub moved", "dir/sub moved", "{dir/sub/c.md deleted } {moved/c.md created }"},
		{"rm a.md; mkdir a.md; echo x >a.md/in.md", "a.md", "{a.md edited } {a.md/in.md created }"},
		{"rm -r dir/sub; echo x >dir/sub", "dir", "{dir/sub edited } {dir/sub/c.md deleted }"},
	} {
		t.Run(test.script, func(t *testing.T) {
			f := setUp(t, Limits{})
			before := f.listing()
			f.call(1, test.script, strings.Fields(test.paths)...)
			f.restart(Limits{})
			if got := f.short(f.store.Changes(1)); got != "["+test.changes+"]" {
				t.Errorf("changes = %s, want %s", got, test.changes)
			}
			for range 2 {
				for _, result := range f.undo(1, Options{}, "") {
					if result.Outcome != Restored {
						t.Errorf("%+v", result)
					}
				}
				if after := f.listing(); after != before {
					t.Errorf("before:\n%s\nafter:\n%s", before, after)
				}
			}
		})
	}
}

func TestLaterTextIsNeverLost(t *testing.T) {
	for name, meddle := range map[string]func(*fixture){
		"after the turn": func(f *fixture) { f.call(1, "echo agent >a.md", "a.md"); f.sh("echo mine >>a.md") },
		"between calls": func(f *fixture) {
			f.call(1, "echo agent >a.md", "a.md")
			f.sh("echo mine >>a.md")
			f.call(1, "echo more >>a.md", "a.md")
		},
		"after a crash": func(f *fixture) { f.keep(1, "a.md"); f.sh("echo mine >a.md"); f.restart(Limits{}) },
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, Limits{})
			meddle(f)
			newer := f.sh("cat a.md")
			f.undo(1, Options{}, "a.md conflict")
			f.undo(1, Options{Force: true, Refuse: func(string) string { return "it has unsaved typing" }}, "failed it has unsaved typing")
			_, saved, _ := strings.Cut(f.undo(1, Options{Force: true}, "a.md restored")[0].Detail, " saved in ")
			if text, err := os.ReadFile(saved); string(text) != newer || f.sh("cat a.md") != "alpha\n" {
				t.Errorf("saved %q (%v), want %q", text, err, newer)
			}
		})
	}
}

func TestOneFile(t *testing.T) {
	f := setUp(t, Limits{})
	f.call(1, "echo 1 >a.md; mkdir new; echo 1 >new/x.md; echo 1 >dir/sub/c.md", "a.md", "new", "dir")
	f.call(1, "echo 2 >a.md", "a.md")
	f.sh("echo mine >new/mine.md; mv dir/sub elsewhere; ln -s ../elsewhere dir/sub")
	f.undo(1, Options{Path: f.root + "/a.md"}, "[{a.md restored }]")
	f.undo(1, Options{Force: true}, "{dir/sub/c.md failed a folder above it has been replaced by a link} {new/x.md restored }")
	if got := f.sh("cat a.md new/* elsewhere/c.md"); got != "alpha\nmine\n1\n" {
		t.Errorf("the files hold %q", got)
	}
	for turn, path := range map[int]string{1: f.root + "/b.md", 7: ""} {
		if _, err := f.store.Undo(turn, Options{Path: path}); err == nil || !strings.Contains(err.Error(), "no recorded change") {
			t.Errorf("Undo(%d, %q) = %v", turn, path, err)
		}
	}
}

func TestLimits(t *testing.T) {
	f := setUp(t, Limits{FileBytes: 10, TotalBytes: 12})
	f.call(1, "echo x >a.md", "a.md")
	f.call(2, "echo y >b.md", "b.md", "dir")
	f.call(3, "echo z >dir/sub/c.md", "dir")
	f.undo(1, Options{}, "a.md failed no copy is kept: its copy was dropped")
	f.undo(2, Options{}, "b.md restored")
	if copies := f.sh("cat ../undo/copies/* | sort"); copies != "beta\ngamma\n" {
		t.Errorf("the store holds %q", copies)
	}

	f.sh("echo 'more than ten bytes' >big.md")
	f.call(4, "mv big.md moved.md", "big.md", "moved.md")
	f.undo(4, Options{}, "{big.md failed no copy is kept: it is larger than 10 bytes} {moved.md conflict it may be the only copy")
}

func TestFolderTooLargeToKeep(t *testing.T) {
	f := setUp(t, Limits{})
	f.sh(fmt.Sprintf("mkdir many; cd many; seq %d | xargs touch; touch -t 202001010000 .", maxFolderFiles))
	f.call(1, "rm many/1*", "many")
	if got := f.short(f.store.Changes(1)); got != "[{many edited the folder holds more than 5000 files}]" {
		t.Errorf("changes = %.200s", got)
	}
}

func TestFingerprint(t *testing.T) {
	f := setUp(t, Limits{})
	take := func() string {
		fingerprint, err := Fingerprint([]string{f.root + "/to-b.md", f.root + "/new.md", f.root + "/dir"})
		if err != nil {
			t.Fatal(err)
		}
		return fingerprint
	}
	for script, changes := range map[string]bool{
		"touch b.md; echo x >other.md": false, "echo x >>b.md; echo x >>a.md": true, "touch new.md": true, "rm dir/sub/c.md": true, "ln -sf a.md to-b.md": true,
	} {
		before := take()
		if f.sh(script); (take() != before) != changes {
			t.Errorf("%q: want a change of fingerprint to be %v", script, changes)
		}
	}
}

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
