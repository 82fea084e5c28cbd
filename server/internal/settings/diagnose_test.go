package settings

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestDiagnose(t *testing.T) {
	const global, vault = "settings.json", VaultFileName
	for _, c := range []struct {
		file, text string
		severity   Severity
		at, says   string
	}{
		{global, "\ufeff{\r\n\"prompts\" \"ask\"}", Error, `"`, "not valid JSON"},
		{global, `["Bash"]`, Error, `["Bash"]`, "one object"},
		{global, "\ufeff{\"é\": 1}", Warning, `"é"`, "is ignored"},
		{global, `{"defaultMode": "Full"}`, Error, `"Full"`, "unknown mode"},
		{global, `{"defaultmode": "read-only"}`, Error, `"defaultmode"`, `did you mean "defaultMode"`},
		{global, `{"mode": "read-only"}`, Error, `"mode"`, `"defaultMode"`},
		{global, `{"prompts": false}`, Error, `false`, `"ask" or "none"`},
		{global, `{"rules": {"dney": ["Bash"]}}`, Error, `"dney"`, `did you mean "deny"`},
		{global, `{"rules": {"alow": ["Bash"]}}`, Warning, `"alow"`, `did you mean "allow"`},
		{global, `{"rules": {"deny": ["Bash"], "deny": []}}`, Error, `"deny"`, "already given on line 1"},
		{global, `{"rules": {"deny": "Bash"}}`, Error, `"Bash"`, "expected a list"},
		{global, `{"rules": {"ask": [null]}}`, Error, `null`, "expected text"},
		{global, `{"rules": {"allow": [7]}}`, Warning, `7`, "skipped"},
		{global, `{"rules": {"allow": ["Bash(ls"]}}`, Warning, `"Bash(ls"`, "skipped"},
		{global, `{"rules": {"deny": ["Bash(rm"]}}`, Error, `"Bash(rm"`, "Bash(rm"},
		{global, `{"rules": {"deny": ["// --- git ---"]}}`, Warning, `"// --- git ---"`, "is not a rule"},
		{global, `{"rules": {"ask": [""]}}`, Warning, `""`, "is not a rule"},
		{vault, `{"rules": {"deny": ["WebFecth"]}}`, Warning, `"WebFecth"`, `did you mean "WebFetch"? Until it is mended, it is taken that way.`},
		{global, `{"rules": {"allow": ["Bash(rm ~/a)"], "deny": ["Bash(rm $HOME/*)"]}}`, Warning, `"Bash(rm ~/a)"`, "has no effect"},
		{global, `{"rules": {"deny": ["Grep(hr/**)"]}}`, Warning, `"Grep(hr/**)"`, "Read("},
		{global, `{"rules": {"allow": ["Bash(git push)"], "deny": ["Bash(git *)"]}}`, Warning, `"Bash(git push)"`, "Bash(git *)"},
		{global, `{"rules": {"deny": ["Bash(a *)"], "allow": ["Bash(b)"]}, "vaults": {"/n": {"rules": {"allow": ["Bash(a b)"], "deny": ["Bash(b)"]}}}}`,
			Warning, `"Bash(a b)"`, "Bash(a *)"},
		{global, `{"permissions": {"deny": ["Bash"]}}`, Error, `"permissions"`, `belong in "rules"`},
		{global, `{"environment": {"allowList": "true"}}`, Error, `"true"`, "true or false"},
		{global, `{"limits": {"localMcp": 0}}`, Error, `0`, "1 or more"},
		{global, `{"limits": {"idleMinutes": "5"}}`, Error, `"5"`, "above 0"},
		{global, `{"context": {"file": "../x.md"}}`, Warning, `"../x.md"`, "inside the vault"},
		{global, `{"vaults": {"Notes": {}}}`, Error, `"Notes"`, "full path"},
		{global, `{"vaults": {"/n": {"private": ["a"]}}}`, Error, `"private"`, VaultFileName},
		{global, `{"vaults": {"/n": {"trusted": "yes"}}}`, Warning, `"yes"`, "skipped"},
		{global, `{"standing": [{"name": "a"}]}`, Warning, `{"name": "a"}`, `"rule"`},
		{global, `{"version": 2, "rules": 7}`, Error, `2`, "update Chaperone"},
		{global, strings.Repeat("[", MaxSize), Error, "", "too large"},
		{vault, `{"privte": ["Journal/"]}`, Error, `"privte"`, `did you mean "private"`}, //nolint:misspell // The slip is the case.
		{vault, `{"deny": ["Bash"]}`, Error, `"deny"`, `belong in "rules"`},
		{vault, `{"rules": {"allow": ["Bash"]}}`, Warning, `["Bash"]`, "can only tighten"},
		{vault, `{"trusted": true}`, Warning, `true`, "can only tighten"},
		{vault, "{\"private\": [\"Caf\xe9\"]}", Error, "\xe9", "UTF-8"},
		{vault, `{"private": [""]}`, Error, `""`, "empty"},
		{vault, `{"private": ["a[b"]}`, Error, `"a[b"`, "not closed"},
		{vault, `{"private": ["Life\\Journal"]}`, Error, `"Life\\Journal"`, "between folders"},
		{vault, `{"private": ["Life\notes"]}`, Error, `"Life\notes"`, "line break"},
		{vault, `{"private": ["#a #b"]}`, Error, `"#a #b"`, "one tag"},
		{vault, `{"locked": ["~/Taxes"]}`, Error, `"~/Taxes"`, "leaves the vault"},
	} {
		problems := Diagnose(c.file, []byte(c.text))
		if len(problems) != 1 {
			t.Errorf("%.80s: got %v, want one problem", c.text, problems)
			continue
		}
		if p := problems[0]; p.Severity != c.severity || c.text[p.Start:p.End] != c.at || !strings.Contains(p.Message, c.says) {
			t.Errorf("%.80s: got severity %d at %q: %s", c.text, p.Severity, c.text[p.Start:p.End], p.Message)
		}
	}
}

func TestBadConditionDropsTheWholeApproval(t *testing.T) {
	for _, condition := range []string{
		`"maxUse": 1`, `"limit": 1`, `"maxUses": 0`, `"expires": "soon"`, `"check": "true"`, `"check": []`,
		`"arguments": {"channel": "#team"}`, `"target": "a", "target": "b"`,
	} {
		h := newHome(t)
		h.write(globalFile, `{"standing": [{"name": "bad", "rule": "Bash(a)", `+condition+`}, {"name": "good", "rule": "Bash(b)"}]}`)
		if e := h.effective(); len(e.Standing) != 1 || e.Standing[0].Name != "good" || len(e.Problems) != 1 {
			t.Errorf("with %s: approvals %v, problems %v", condition, e.Standing, e.Problems)
		}
	}
}

// The schemas come from the types and the readers are written by hand, so this holds them together.
func TestReadersKnowEveryKeyOfTheSchemas(t *testing.T) {
	type schema struct {
		Properties           map[string]json.RawMessage
		Items                json.RawMessage
		AdditionalProperties json.RawMessage
	}
	var visit func(file string, raw json.RawMessage, before, after string) int
	visit = func(file string, raw json.RawMessage, before, after string) (keys int) {
		var s schema
		if json.Unmarshal(raw, &s) != nil {
			return 0
		}
		for key, inner := range s.Properties {
			open := before + "{" + quote(key) + ":"
			for _, problem := range Diagnose(file, []byte(open+"null}"+after)) {
				if strings.Contains(problem.Message, "unknown key") {
					t.Errorf("%s: %v", open, problem)
				}
			}
			keys += 1 + visit(file, inner, open, "}"+after)
		}
		return keys + visit(file, s.Items, before+"[", "]"+after) + visit(file, s.AdditionalProperties, before+`{"/name":`, "}"+after)
	}
	global, vault := Schemas()
	if visit("settings.json", global, "", "") < 50 || visit(VaultFileName, vault, "", "") < 7 {
		t.Error("the schemas have lost keys")
	}
}

func FuzzDiagnose(f *testing.F) {
	f.Add(sample(f, "settings.json"))
	f.Add(sample(f, VaultFileName))
	f.Fuzz(func(t *testing.T, text string) {
		for _, file := range []string{"settings.json", VaultFileName} {
			for _, p := range Diagnose(file, []byte(text)) {
				if p.Start < 0 || p.End < p.Start || p.End > len(text) {
					t.Errorf("%v lies at %d-%d of %d bytes", p, p.Start, p.End, len(text))
				}
			}
		}
	})
}
