package capabilities

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"chaperone/permissions"
)

func TestGaps(t *testing.T) {
	everything := Needs{Mode: permissions.ReadOnly, Plan: true, Private: true, Locked: true, Rules: true}
	for _, test := range []struct {
		engine, version string
		needs           Needs
		// want names the gaps, with a ! after those that must be accepted.
		want string
	}{
		{"claude", "2.1.358", everything, ""},
		{"claude", "", everything, ""},
		{"claude", "2.1.1000", everything, ""},
		{"claude", "2.1.99", Needs{Mode: permissions.Standard}, "standard!"},
		{"cursor", "2026.10.01", everything, "read-only! plan! private! locked! rules"},
		{"cursor", "", Needs{Mode: permissions.Standard}, "standard"},
		{"cursor", "", Needs{Mode: permissions.Full}, ""},
		{"cursor", "", Needs{}, "chat-only! read-only! standard"},
		{"gemini", "0.61.0", everything, "private!"},
		{"other", "9.9", everything, "read-only! plan! private! locked! rules!"},
	} {
		var names []string
		for _, gap := range Gaps(test.engine, test.version, test.needs) {
			if gap.MustAccept {
				gap.Name += "!"
			}
			names = append(names, gap.Name)
		}
		if got := strings.Join(names, " "); got != test.want {
			t.Errorf("%s %s with %+v has the gaps %q, want %q", test.engine, test.version, test.needs, got, test.want)
		}
	}
}

var update = flag.Bool("update", false, "rewrite the generated part of docs/engines.md")

func TestTheDocsTableIsCurrent(t *testing.T) {
	const path, start, end = "../docs/engines.md", "<!-- Generated from the package capabilities: `make generate`. -->\n", "<!-- End of the generated part. -->\n"
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(string(data), start)
	_, after, ok := strings.Cut(rest, end)
	if !ok {
		t.Fatalf("%s lacks its markers", path)
	}
	want := before + start + tables() + end + after
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(data) != want {
		t.Errorf("%s is out of date: run `make generate`", path)
	}
}

func tables() string {
	var text, header, rule, gaps strings.Builder
	text.WriteString("\n| Engine | Name | Oldest version | Install | Log in |\n|---|---|---|---|---|\n")
	for _, e := range Engines() {
		oldest := e.MinVersion
		if oldest == "" {
			oldest = "none was run"
		}
		fmt.Fprintf(&text, "| %s | `%s` | %s | `%s` | `%s` |\n", e.Title, e.Name, oldest, strings.ReplaceAll(e.Install, "|", `\|`), e.Login)
		fmt.Fprintf(&header, " %s |", e.Title)
		rule.WriteString("---|")
	}
	fmt.Fprintf(&text, "\n| Name | Promise |%s\n|---|---|%s\n", &header, &rule)
	for _, promise := range promises() {
		fmt.Fprintf(&text, "| `%s` | %s |", promise.name, strings.ToUpper(promise.claim[:1])+promise.claim[1:])
		for _, e := range Engines() {
			switch {
			case parity(e.Name)[promise.name] == kept:
				text.WriteString(" kept |")
			case promise.mustAccept:
				text.WriteString(" **gap, to accept** |")
			default:
				text.WriteString(" **gap** |")
			}
		}
		text.WriteString("\n")
	}
	for _, e := range Engines() {
		for _, promise := range promises() {
			if gap := parity(e.Name)[promise.name]; gap != kept {
				fmt.Fprintf(&gaps, "| %s | `%s` | %s |\n", e.Title, promise.name, gap)
			}
		}
	}
	fmt.Fprintf(&text, "\n| Engine | Gap | What can happen |\n|---|---|---|\n%s\n", &gaps)
	for _, e := range Engines() {
		if e.Caveat != "" {
			fmt.Fprintf(&text, "%s\n\n", e.Caveat)
		}
	}
	return text.String()
}
