package main

import (
	"bufio"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
)

// A host is one way to hold a chat with the CLI.
type host interface {
	prompt(text string) (answer, error)
	// pid is the process that the host adds to the CLI's, or 0.
	pid() int
	Close() error
}

// An answer is what the caller of a host saw of one turn. The times run from the sending of the prompt.
type answer struct {
	FirstText, Whole time.Duration
	// Bytes counts the streamed text, and Judged the calls that were put to the host.
	Bytes, Judged int
}

type object = map[string]any

// A server is a session of the built Chaperone, seen from an editor.
type server struct {
	*rehearsal.Editor
	ctx     context.Context
	session string
}

// openSession returns once the session's agent is ready.
func openSession(ctx context.Context, editor *rehearsal.Editor) (*server, error) {
	var session protocol.Session
	if err := editor.Call(ctx, protocol.MethodSessionNew, protocol.NewSessionParams{}, &session); err != nil {
		return nil, err
	}
	return &server{editor, ctx, session.ID}, editor.Call(ctx, protocol.MethodSessionOptions, protocol.SessionParams{SessionID: session.ID}, nil)
}

func (b *bench) startServer(ctx context.Context, w *rehearsal.World) (host, error) {
	editor, err := w.StartEditor(ctx, b.binary, rehearsal.EditorOptions{})
	if err != nil {
		return nil, err
	}
	s, err := openSession(ctx, editor)
	if err != nil {
		editor.Kill()
		return nil, err
	}
	return s, nil
}

func (s *server) pid() int { return s.PID() }

func (s *server) prompt(text string) (got answer, err error) {
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	earlier, firstText, start := len(s.Events(s.session)), make(chan time.Duration, 1), time.Now()
	go func() {
		// Without any text this ends with ctx, and the count of bytes tells of it.
		_, _ = s.AwaitEvent(ctx, func(e protocol.Event) bool { return e.Type == protocol.EventText && e.Time.After(start) })
		firstText <- time.Since(start)
	}()
	var result protocol.PromptResult
	if err := s.Call(ctx, protocol.MethodSessionPrompt, protocol.PromptParams{SessionID: s.session, Text: text}, &result); err != nil {
		return got, err
	}
	got.Whole = time.Since(start)
	cancel()
	got.FirstText = <-firstText
	if result.StopReason != protocol.StopDone || len(result.Denials) > 0 {
		return got, fmt.Errorf("the turn ended with %+v", result)
	}
	for _, event := range s.Events(s.session)[earlier:] {
		if event.Type == protocol.EventText {
			got.Bytes += len(event.Text)
		} else if event.Tool != nil && event.Tool.Status == protocol.ToolRunning {
			got.Judged++
		}
	}
	return got, nil
}

// A pipe is a process that takes and gives a JSON value a line.
type pipe struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *json.Decoder
}

func startPipe(cmd *exec.Cmd) (*pipe, error) {
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &pipe{cmd, in, json.NewDecoder(bufio.NewReaderSize(out, 1<<16))}, cmd.Start()
}

func (p *pipe) send(value any) error { return json.NewEncoder(p.in).Encode(value) }

func (p *pipe) Close() error {
	p.in.Close()
	return p.cmd.Wait()
}

// A bareCLI is one long-lived CLI with nothing around it. Its tools are allowed beforehand, so it asks nobody.
type bareCLI struct{ *pipe }

type cliMessage struct {
	Type  string
	Event struct{ Delta struct{ Text string } }
}

func (b *bench) launchCLI(w *rehearsal.World, tools []string, more ...string) (bareCLI, error) {
	args := []string{
		"-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose", "--include-partial-messages",
		"--permission-mode", "default", "--setting-sources", "user", "--tools", strings.Join(tools, ","), "--allowedTools", "Read,Write,Bash",
	}
	p, err := startPipe(w.Command(b.cli(), append(args, more...)...))
	return bareCLI{p}, err
}

// startBare returns once the CLI is ready.
func (b *bench) startBare(w *rehearsal.World, tools []string) (host, error) {
	cli, err := b.launchCLI(w, tools)
	if err == nil {
		err = cli.send(object{"type": "control_request", "request_id": "1", "request": object{"subtype": "initialize"}})
	}
	for m := (cliMessage{}); err == nil && m.Type != "control_response"; {
		err = cli.out.Decode(&m)
	}
	return cli, err
}

func (bareCLI) pid() int { return 0 }

func (c bareCLI) prompt(text string) (answer, error) { return c.promptSince(time.Now(), text) }

func (c bareCLI) promptSince(start time.Time, text string) (got answer, err error) {
	if err := c.send(object{"type": "user", "client_composed": true, "message": object{"role": "user", "content": text}}); err != nil {
		return got, err
	}
	for {
		var m cliMessage
		if err := c.out.Decode(&m); err != nil {
			return got, fmt.Errorf("reading from the CLI: %w", err)
		}
		if got.Bytes == 0 {
			got.FirstText = time.Since(start)
		}
		got.Bytes += len(m.Event.Delta.Text)
		if m.Type == "result" {
			got.Whole = time.Since(start)
			return got, nil
		}
	}
}

// perTurn starts a CLI for each prompt, which resumes the chat. The wait for its exit is not counted.
type perTurn struct {
	launch  func(more ...string) (bareCLI, error)
	session string
}

func (*perTurn) pid() int     { return 0 }
func (*perTurn) Close() error { return nil }

func (p *perTurn) prompt(text string) (answer, error) {
	option := "--resume"
	if p.session == "" {
		option, p.session = "--session-id", uuid.NewString()
	}
	start := time.Now()
	cli, err := p.launch(option, p.session)
	if err != nil {
		return answer{}, err
	}
	defer cli.Close()
	return cli.promptSince(start, text)
}

//go:embed host.mjs
var sdkHostSource string

// An sdkHost is a Node program on the vendor's SDK. It times itself, so the pipe to it costs it nothing.
type sdkHost struct{ *pipe }

// startSDK returns once the host's CLI is ready.
func (b *bench) startSDK(w *rehearsal.World, tools []string) (host, error) {
	sdk := rehearsal.URI(filepath.Join(b.tools, "bench/node_modules/@anthropic-ai/claude-agent-sdk/sdk.mjs"))
	if err := w.Write(map[string]string{"~/host.mjs": sdkHostSource}); err != nil {
		return nil, err
	}
	p, err := startPipe(w.Command("node", append([]string{w.Path("~/host.mjs"), sdk, b.cli()}, tools...)...))
	if err != nil {
		return nil, err
	}
	return sdkHost{p}, p.out.Decode(new(string))
}

func (h sdkHost) pid() int { return h.cmd.Process.Pid }

func (h sdkHost) prompt(text string) (got answer, err error) {
	if err = h.send(text); err == nil {
		err = h.out.Decode(&got)
	}
	return got, err
}
