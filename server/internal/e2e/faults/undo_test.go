//go:build linux

package faults

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
)

func TestUndoCopiesLeaveRoomOnASmallDisk(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for i := range 20 {
		w.Write(files{fmt.Sprintf("Big/%02d", i): strings.Repeat(fmt.Sprintf("%02d", i), 500_000)})
	}
	e, _ := onSmallDisk(t, w, "")
	id := e.NewSession(protocol.ModeFull).ID
	result := e.Prompt(id, w.Model.On("[go]", rehearsal.Bash("mkdir -p Big"), rehearsal.Bash("rm -r Big")))
	var reasons []string
	for _, change := range result.Receipt.Changed {
		reasons = append(reasons, change.NoUndo)
	}
	assert.Equal(t, "why files have no copy", slices.Compact(reasons), []string{"", "the disk is nearly full"})
	goesOn(t, e, id, "Go on.")
	e.Do(protocol.MethodSessionDelete, protocol.SessionParams{SessionID: id}, nil)
}
