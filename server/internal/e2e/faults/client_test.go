//go:build linux

package faults

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/textproto"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
	"chaperone/server/internal/rehearsal/stage"
)

// A rawClient writes bytes to a server, and reads from it only when it is told to.
type rawClient struct {
	t      *testing.T
	server *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
	// hangUp closes the end from which the client reads.
	hangUp func() error
	stderr bytes.Buffer
}

type response struct {
	ID     any
	Method string
	Result json.RawMessage
	Error  struct {
		Code    int
		Message string
	}
}

func startRaw(t *testing.T, w *stage.World) *rawClient {
	t.Helper()
	c := &rawClient{t: t, server: w.Command(stage.Binary(t), "serve")}
	c.server.Stderr, c.server.WaitDelay = &c.stderr, time.Second
	out, err := c.server.StdoutPipe()
	must(t, err)
	c.in, err = c.server.StdinPipe()
	must(t, err)
	c.out, c.hangUp = bufio.NewReader(out), out.Close
	must(t, c.server.Start())
	kill := func() { _ = c.server.Process.Kill() }
	stuck := time.AfterFunc(stage.Patience, kill)
	t.Cleanup(func() { stuck.Stop(); kill(); c.exit() })
	c.request("initialize", input{"rootUri": rehearsal.URI(w.Vault), "capabilities": input{"experimental": input{"chaperone": input{"version": 1}}}})
	c.response()
	return c
}

func frame(body string) string { return fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body), body) }

// send does not mind a server that has stopped.
func (c *rawClient) send(text string) { _, _ = io.WriteString(c.in, text) }

func (c *rawClient) request(method string, params any) {
	c.send(frame(assert.JSON(input{"jsonrpc": "2.0", "id": method, "method": method, "params": params})))
}

// response skips the server's own messages.
func (c *rawClient) response() response {
	c.t.Helper()
	for {
		header, err := textproto.NewReader(c.out).ReadMIMEHeader()
		must(c.t, err)
		size, err := strconv.Atoi(header.Get("Content-Length"))
		must(c.t, err)
		body := make([]byte, size)
		_, err = io.ReadFull(c.out, body)
		must(c.t, err)
		var r response
		if must(c.t, json.Unmarshal(body, &r)); r.Method == "" {
			return r
		}
	}
}

func (c *rawClient) newSession() string {
	c.t.Helper()
	c.request(protocol.MethodSessionNew, nil)
	var session protocol.Session
	must(c.t, json.Unmarshal(c.response().Result, &session))
	return session.ID
}

func (c *rawClient) exit() int {
	_ = c.server.Wait()
	return c.server.ProcessState.ExitCode()
}

func TestABrokenMessageIsAnsweredAndSkipped(t *testing.T) {
	t.Parallel()
	c := startRaw(t, newWorld(t))
	const start = `{"jsonrpc": "2.0", "id": 7, "method": "chaperone/session/list", "params": `
	for name, bad := range map[string]struct {
		body  string
		id    any
		cause string
	}{
		"empty":      {"", nil, "not JSON-RPC"},
		"not JSON":   {"\xff\x00 rubbish", nil, "not JSON-RPC"},
		"no object":  {"7", nil, "not JSON-RPC"},
		"a batch":    {"[" + start + "{}}]", nil, "not JSON-RPC"},
		"cut short":  {start + `{"query": "a`, 7.0, "not JSON-RPC"},
		"too deep":   {start + strings.Repeat("[", 1<<20) + strings.Repeat("]", 1<<20) + "}", 7.0, "depth"},
		"bad params": {start + `"text"}`, 7.0, "params"},
		"too large":  {start + `{"query": "` + strings.Repeat("x", 64<<20) + `"}}`, 7.0, "limit of 64 MB"},
	} {
		c.send(frame(bad.body))
		r := c.response()
		if r.ID != bad.id || r.Error.Code >= 0 || !strings.Contains(r.Error.Message, bad.cause) {
			t.Errorf("%s: got %+v", name, r)
		}
	}
	c.send(frame(`{"jsonrpc": "2.0", "id": 99, "result": "to no request"}`) + "\r\n")
	for _, piece := range strings.Split("content-type: text\r\n"+strings.ToLower(frame(start+"{}}")), "") {
		c.send(piece)
	}
	assert.Equal(t, "a message sent a byte at a time", string(c.response().Result), `{"sessions":[]}`)
	must(t, c.in.Close())
	assert.Equal(t, "the exit code", c.exit(), 0)
}

func TestALostFrameEndsTheServerWithTheCause(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for text, cause := range map[string]string{
		"Content-Length: many\r\n\r\n": `Content-Length "many"`,
		"Content-Length: -1\r\n\r\n":   `Content-Length "-1"`,
		"Content-Type: text\r\n\r\n{}": `Content-Length ""`,
		"hello\n":                      `"hello"`,
		strings.Repeat("x", 1<<20):     "limit of 4 KB",
	} {
		c := startRaw(t, w)
		c.send(text)
		assert.Equal(t, "the exit code", c.exit(), 1)
		assert.Contains(t, c.stderr.String(), cause)
	}
}

func TestAClientThatLeavesInTheMiddleOfAnAnswerAllowsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	watcher := w.Editor()
	for name, leave := range map[string]func(c *rawClient, answer string){
		"cut":     func(c *rawClient, answer string) { c.send(answer[:len(answer)-1]); must(t, c.in.Close()) },
		"hung-up": func(c *rawClient, _ string) { must(t, c.hangUp()); c.request(protocol.MethodSessionList, nil) },
	} {
		c := startRaw(t, w)
		id := c.newSession()
		history(watcher, id)
		c.request(protocol.MethodSessionPrompt, protocol.PromptParams{SessionID: id, Text: w.Model.On("["+name+"]", mark(name))})
		answer := protocol.AnswerParams{ApprovalID: watcher.NextApproval(id).ID, Choice: protocol.ChoiceOnce}
		leave(c, frame(assert.JSON(input{"jsonrpc": "2.0", "id": 1, "method": protocol.MethodApprovalAnswer, "params": answer})))
		assert.Equal(t, "the exit code", c.exit(), 0)
		awaitOnlyServers(t, w, 1)
		wantWhole(t, history(watcher, id), watcher.Events(id))
	}
	assert.Equal(t, "what ran", ran(w), []string{})
}

func TestAClientThatStopsReading(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	c, watcher := startRaw(t, w), w.Editor()
	id := c.newSession()
	history(watcher, id)

	// The reply is far more than a pipe holds, and the turn gets past it all the same.
	long := mark("unseen")
	long.Text, long.Repeat = strings.Repeat("word ", 2000), 100
	c.request(protocol.MethodSessionPrompt, protocol.PromptParams{SessionID: id, Text: w.Model.On("[go]", long)})
	watcher.NextApproval(id)

	// Each refusal repeats the method's name.
	for range 80 {
		c.send(frame(`{"jsonrpc": "2.0", "id": 1, "method": "` + strings.Repeat("x", 1<<20) + `"}`))
	}
	assert.Equal(t, "the exit code", c.exit(), 1)
	assert.Contains(t, c.stderr.String(), "stopped reading")
	awaitOnlyServers(t, w, 1)
	wantWhole(t, history(watcher, id), watcher.Events(id))
	assert.Equal(t, "the length of the reply", len(watcher.Text(id, protocol.EventText)), len(long.Text)*long.Repeat)
	assert.Equal(t, "what ran", ran(w), []string{})
}
