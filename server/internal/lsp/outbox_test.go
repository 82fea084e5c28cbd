package lsp

import (
	"io"
	"testing"
)

func TestOneLongHistoryIsNoBacklog(t *testing.T) {
	reader, writer := io.Pipe()
	defer reader.Close()
	o := newOutbox(writer, func(error) {})
	long := make([]byte, 2*maxUnreadBytes)
	for _, frame := range [][]byte{{1}, long, {2}} {
		if err := o.put(frame); err != nil {
			t.Fatal(err)
		}
	}
	for range 4 {
		_ = o.put(long)
	}
	if o.put([]byte{3}) == nil {
		t.Error("five unread histories were no backlog either")
	}
}
