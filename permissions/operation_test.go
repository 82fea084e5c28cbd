package permissions_test

import (
	"fmt"
	"strings"
	"testing"

	"chaperone/permissions"
)

func TestOperations(t *testing.T) {
	for call, want := range map[string]string{
		"cat README.md":                    "",
		"mkdir -p notes && python3 a.py":   "{make-folder notes  false}",
		"mv README.md notes; echo >a":      "{move notes/README.md README.md false} {write a  false}",
		"mv notes/ old":                    "{move old notes false}",
		`mv README.md "$X"; cp a b`:        "{move  README.md false} {copy b a false}",
		"touch a.tmp; rm *.tmp >b.tmp":     "{write a.tmp  false} {write b.tmp  false} {delete a.tmp  false}",
		"cp -r notes old":                  "{copy old notes true}",
		"rsync --remove-source-files a b":  "{move  a false} {copy b a true}",
		"ln -sf README.md shortcut.md":     "{link shortcut.md README.md false}",
		"rm -r notes; rmdir src":           "{delete notes  true} {delete src  false}",
		"chmod -R 700 notes":               "{write notes  true}",
		"find src -name '*.py' -delete":    "{delete src/db.py  false}",
		`@Write {"file_path": "linked/a"}`: "{write /home/sam/outside/a  false}",
		`@Patch {"changes": [{"path": "README.md", "kind": "update", "moveTo": "a.md"}]}`: "{move a.md README.md false} {write a.md  false}",
	} {
		operations := (world{Mode: permissions.Full}).decide(call).Effects.Operations
		if got := strings.ReplaceAll(fmt.Sprint(operations), "/home/sam/vault/", ""); got != "["+want+"]" {
			t.Errorf("%s:\n got %s\nwant [%s]", call, got, want)
		}
	}
}
