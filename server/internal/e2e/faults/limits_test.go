//go:build linux

package faults

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
	"chaperone/server/internal/rehearsal/stage"
)

// padded returns a file of exactly that size.
func padded(start string, size int) string { return start + strings.Repeat(" ", size-len(start)) }

const (
	png = "\x89PNG\r\n\x1a\n"
	pdf = "%PDF-1.7\n"
)

func TestAPromptPastALimitIsRefusedAndNotSent(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write(files{
		"fits.md": padded("a", 256<<10), "over.md": padded("a", 256<<10+1),
		"fits.png": padded(png, 3750<<10), "over.png": padded(png, 3750<<10+1),
		"fits.pdf": padded(pdf, 20<<20), "over.pdf": padded(pdf, 20<<20+1), "more.pdf": padded(pdf, 4<<20+1),
	})
	e := w.Editor()
	id := e.NewSession("").ID
	attach := func(names ...string) (attachments []protocol.Attachment) {
		for _, name := range names {
			attachments = append(attachments, protocol.Attachment{URI: rehearsal.URI(w.Path(name))})
		}
		return attachments
	}
	pasted := protocol.Attachment{Name: "pasted.png", URI: "data:image/png;base64," + base64.StdEncoding.EncodeToString([]byte(w.Read("over.png")))}
	selected := protocol.Attachment{URI: attach("fits.md")[0].URI, Kind: protocol.AttachSelection, Text: w.Read("over.md")}

	for _, c := range []struct {
		cause       string
		attachments []protocol.Attachment
	}{
		{"text file is 256 KB", attach("over.md")},
		{"256 KB", []protocol.Attachment{selected}},
		{"image is 3750 KB", attach("over.png")},
		{"image is 3750 KB", []protocol.Attachment{pasted}},
		{"PDF is 20480 KB", attach("over.pdf")},
		{"limit of 24 MB", attach("fits.pdf", "more.pdf")},
		{"limit of 100", slices.Repeat(attach("mark"), 101)},
	} {
		refused(t, e, protocol.MethodSessionPrompt, protocol.PromptParams{SessionID: id, Text: "[unsent]", Attachments: c.attachments}, c.cause)
	}
	refused(t, e, protocol.MethodSessionPrompt, protocol.PromptParams{SessionID: id, Text: padded("[unsent]", 4<<20+1)}, "limit of 4 MB")
	refused(t, e, protocol.MethodSessionSetModel, protocol.ModelParams{SessionID: id, Model: padded("m", 4<<10+1)}, "limit of 4 KB")

	fits := protocol.PromptParams{SessionID: id, Text: "x", Attachments: attach("fits.md", "fits.png", "fits.pdf")}
	preview := assert.JSON(stage.Do[protocol.Preview](e, protocol.MethodSessionPreview, fits))
	if assert.Contains(t, preview, "fits.md", "fits.png", "fits.pdf"); strings.Contains(preview, "withheld") {
		t.Errorf("a file at its limit is withheld: %s", preview)
	}

	end := e.Begin(id, w.Model.On("[go]", mark("denied")))
	answer := protocol.AnswerParams{ApprovalID: e.NextApproval(id).ID, Choice: protocol.ChoiceDeny, Message: padded("[unsent]", 64<<10+1)}
	refused(t, e, protocol.MethodApprovalAnswer, answer, "limit of 64 KB")
	e.Answer(answer.ApprovalID, protocol.ChoiceDeny)
	assert.Equal(t, "afterwards", []any{end().StopReason, w.Model.Saw("[unsent]"), ran(w)}, []any{protocol.StopDone, false, []string{}})
	assert.Equal(t, "the turn's number", e.Await(id, protocol.EventPrompt, nil).Turn, 1)
}

func TestSettingsPastALimitRefuseTurns(t *testing.T) {
	t.Parallel()
	for _, name := range []string{rehearsal.SettingsFile, ".chaperone.json"} {
		w := newWorld(t)
		w.Write(files{name: padded("{}", 4<<20+1)})
		e := w.Editor()
		prompt := protocol.PromptParams{SessionID: e.NewSession(protocol.ModeFull).ID, Text: "Hello."}
		refused(t, e, protocol.MethodSessionPrompt, prompt, w.Path(name), "4 MB")
		w.Write(files{name: strings.Repeat("[", 50_001)})
		refused(t, e, protocol.MethodSessionPrompt, prompt, w.Path(name), "50000 lists and objects")
		assert.Equal(t, "requests to the model", len(w.Model.Requests()), 0)
		w.Write(files{name: padded("{}", 4<<20)})
		e.Do(protocol.MethodSessionPreview, prompt, nil)
	}
}

func TestSettingsAreNotEditedPastTheirLimit(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	nearlyFull := padded("{} // a comment", 4<<20-10) + "\n"
	w.Write(files{rehearsal.SettingsFile: nearlyFull})
	e := w.Editor()
	refused(t, e, protocol.MethodSettingsUpdate, protocol.UpdateSettingsParams{EnginePaths: files{"claude": strings.Repeat("x", 4<<20)}}, "4 MB")
	assert.Equal(t, "the settings are as they were", w.Read(rehearsal.SettingsFile) == nearlyFull, true)
}
