package note

import (
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestParse(t *testing.T) {
	private, diary := Marks{Private: true}, Marks{Tags: []string{"diary"}}
	tests := map[string]Marks{
		"---\nchaperone: private\n---\nx":                       private,
		"---\nChaperone: \"Private\"\n---":                      private,
		"\n\n--- \nchaperone: private # mine\n...\n":            private,
		"---\nchaperone: locked\nchaperone: private\n---\n":     {Private: true, Locked: true},
		"---\nchaperone:\n  - private\n  - locked\n---\n":       {Private: true, Locked: true},
		"---\nmeta:\n  chaperone: private\n---\n":               private,
		"---\na: &a private\nchaperone: *a\n---\n":              private,
		"---\nchaperone:private\n---\n":                         {Private: true, Broken: true},
		"---\ntitle: a: b\nchaperone: private\n---\n":           {Private: true, Broken: true},
		"---\ntitle: x\n\tchaperone:\n\t- private\n---\n":       {Private: true, Broken: true},
		"---\nchaperone: private\n\nThe fence was never shut.":  {Private: true, Broken: true},
		"---\nchaperone: Mrs Patel\ntitle: private tour\n---\n": {},
		"text\n---\nchaperone: private\n---\n":                  {},
		"---\nchaperone-context: always\n---\n":                 {PinnedBy: "chaperone-context"},
		"---\nbojubot-context: Always\n---\n":                   {PinnedBy: "bojubot-context"},
		"---\nchaperone-context: never\n---\n":                  {},
		"---\nbojubot-instructions: Keep it private.\n---\n":    {Instructions: "Keep it private."},
		"---\nchaperone-instructions:\n- One\n- Two\n---\n":     {Instructions: "One\nTwo"},

		"---\ntags: [a, Diary/2024]\n---\n":         diary,
		"---\ntags: a, diary\n---\n":                diary,
		"---\nTag: \"#diary\"\n---\n":               diary,
		"---\ntags: #a #diary\ntitle: x\n---\n":     diary,
		"---\ntags:\n  - a\n  - #diary\n---\n":      diary,
		"---\ntags: [#a, #diary]\n---\n":            {Tags: []string{"diary"}, Broken: true},
		"---\ntags: [a] # not the diary\n---\n":     {},
		"---\ntags: [a]\ntitle: diary\n---\n":       {},
		"---\ntags: [diary-ideas, my/diary]\n---\n": {},
		"---\ntags: [SANTE\u0301]\n---\n":           {Tags: []string{"santé"}},

		"#diary":                               diary,
		"Noon #DIARY/work.":                    diary,
		"(#diary) **#Santé**":                  {Tags: []string{"diary", "santé"}},
		"_#diary_":                             diary,
		"#one#diary":                           diary,
		"- item\n\n\t\t\t#diary":               diary,
		"a ` stray tick\n\n#diary and ` more":  diary,
		"```\ncode\n```\n#diary":               diary,
		"---\n#diary\n\nA rule, then a title.": {Tags: []string{"diary"}, Broken: true},
		"`#diary` or #diaryish, # diary":       {},
		"```sh\n#diary\n```":                   {},
		"> ~~~\n> #diary\n> ~~~":               {},
		"[[Note#diary]] [[#diary]] [a](#diary) http://localhost/#diary \\#diary": {},
	}
	savedAs := map[string]func(string) string{
		"plain":    func(s string) string { return s },
		"CRLF+BOM": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"CR":       func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
		"UTF-16": func(s string) string {
			s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return s
		},
	}
	for text, want := range tests {
		for form, save := range savedAs {
			if got := Parse([]byte(save(text)), []string{"diary", "santé"}); !reflect.DeepEqual(got, want) {
				t.Errorf("%q (%s) = %+v, want %+v", text, form, got, want)
			}
		}
	}
}

func FuzzTagOnFirstLineCounts(f *testing.F) {
	f.Add("---\ntags: [a]\n---\n```\n#diary")
	f.Add("---\n{tags: diary, a: &x [*x], chaperone: *x}\n---\n")
	f.Fuzz(func(t *testing.T, text string) {
		Parse([]byte(text), []string{"diary"})
		if got := Parse([]byte("#diary\n"+text), []string{"diary"}); len(got.Tags) != 1 {
			t.Errorf("%q hid the tag above it", text)
		}
	})
}
