package rehearsal_test

import (
	"strings"
	"testing"

	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/stage"
)

func TestTheBareCLIPlaysAScript(t *testing.T) {
	w := stage.NewWorld(t, map[string]string{"a.md": "a \"quoted\" <apple>\n", "b.md": "a banana\n"})
	w.Model.On("[early]", rehearsal.Say("the wrong script"))
	w.Model.On("[read]",
		rehearsal.Step{Status: 529, Times: 1, Calls: []rehearsal.Call{
			{Tool: "Read", Input: rehearsal.Input{"file_path": w.Path("a.md")}},
			{Tool: "Read", Input: rehearsal.Input{"file_path": w.Path("missing.md")}},
		}},
		rehearsal.Step{Text: "la", Repeat: 3, Hold: true},
	)
	cli := w.Command(stage.CLI(t, "claude"), "-p", "not [early] but [read]")
	var output strings.Builder
	cli.Stdout = &output
	if err := cli.Start(); err != nil {
		t.Fatal(err)
	}
	defer cli.Process.Kill() //nolint:errcheck // It has ended, unless the test failed.
	w.AwaitHold("[read]")
	w.Model.Release("[read]")
	if err := cli.Wait(); err != nil || output.String() != "lalala\n" {
		t.Errorf("the CLI printed %q, %v", &output, err)
	}
	results := w.Model.Results("[read]")
	if len(results) != 2 || !strings.Contains(results[0].Text, "apple") || results[0].Failed || !results[1].Failed {
		t.Errorf("results: %+v", results)
	}
	if !w.Model.Saw(`a "quoted" <apple>`) || w.Model.Saw("banana") {
		t.Error("Saw does not tell what was sent from what was not")
	}
}
