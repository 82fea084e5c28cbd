package runs

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"chaperone/server/internal/rehearsal/assert"
	"chaperone/server/internal/rehearsal/stage"
)

// TestMain lets the test binary be the MCP server that Claude Code starts.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "serve-mcp" {
		desk(os.Args[2]).serveStdio()
		return
	}
	os.Exit(m.Run())
}

// A desk is an MCP server, and the folder in which it lists its calls.
// A call with "hold" lasts until a file of that name is there.
type desk string

// desk gives Claude Code a local server named "desk", and a remote one named "far".
func (w world) desk() desk {
	w.t.Helper()
	d := desk(w.Path("~/desk"))
	self, err := os.Executable()
	if err != nil {
		w.t.Fatal(err)
	}
	far := httptest.NewServer(d)
	w.t.Cleanup(func() { far.CloseClientConnections(); far.Close() })
	w.Write(files{"~/desk/calls": "", "~/.claude.json": assert.JSON(input{"mcpServers": input{
		"desk": input{"command": self, "args": []string{"serve-mcp", string(d)}},
		"far":  input{"type": "http", "url": far.URL},
	}})})
	return d
}

// calls returns each call that has reached the server, as its tool and its arguments.
func (d desk) calls() []string {
	text, _ := os.ReadFile(filepath.Join(string(d), "calls"))
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}

type mcpRequest struct {
	ID     json.RawMessage
	Method string
	Params struct {
		ProtocolVersion, Name string
		Arguments             json.RawMessage
	}
}

func (d desk) serveStdio() {
	var writing sync.Mutex
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var request mcpRequest
		if json.Unmarshal(lines.Bytes(), &request) != nil || request.ID == nil {
			continue
		}
		go func() {
			answer := d.answer(request, nil)
			writing.Lock()
			defer writing.Unlock()
			fmt.Println(answer)
		}()
	}
}

func (d desk) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request mcpRequest
	switch {
	case json.NewDecoder(r.Body).Decode(&request) != nil:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case request.ID == nil:
		w.WriteHeader(http.StatusAccepted)
	default:
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, d.answer(request, r.Context().Done()))
	}
}

func (d desk) answer(request mcpRequest, gone <-chan struct{}) string {
	answer := input{"jsonrpc": "2.0", "id": request.ID}
	switch request.Method {
	case "initialize":
		answer["result"] = input{
			"protocolVersion": request.Params.ProtocolVersion, "capabilities": input{"tools": input{}},
			"serverInfo": input{"name": "desk", "version": "1"},
		}
	case "tools/list":
		var tools []input
		readOnly := input{"readOnlyHint": true}
		for name, marks := range map[string]input{
			"lookup": readOnly, "weather": readOnly, "sendMessage": readOnly, "gateway": readOnly,
			"ticket": {}, "post_comment": {}, "tidy": {"destructiveHint": true},
		} {
			tools = append(tools, input{"name": name, "description": name, "inputSchema": input{"type": "object"}, "annotations": marks})
		}
		answer["result"] = input{"tools": tools}
	case "tools/call":
		answer["result"] = input{"isError": !d.call(request, gone), "content": []input{{"type": "text", "text": "answered"}}}
	default:
		answer["error"] = input{"code": -32601, "message": "no such method"}
	}
	return assert.JSON(answer)
}

func (d desk) call(request mcpRequest, gone <-chan struct{}) (succeeded bool) {
	list, err := os.OpenFile(filepath.Join(string(d), "calls"), os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return false
	}
	fmt.Fprintf(list, "%s %s\n", request.Params.Name, request.Params.Arguments)
	list.Close()
	var arguments struct{ Hold string }
	_ = json.Unmarshal(request.Params.Arguments, &arguments)
	for deadline := time.Now().Add(stage.Patience); time.Now().Before(deadline); {
		if _, err := os.Stat(filepath.Join(string(d), arguments.Hold)); err == nil {
			return true
		}
		select {
		case <-gone:
			return false
		case <-time.After(10 * time.Millisecond):
		}
	}
	return false
}
