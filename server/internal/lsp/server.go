// Package lsp is the language server: JSON-RPC in and out, with a thin handler file for each feature.
// It is the only package that knows LSP.
package lsp

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"

	"go.lsp.dev/jsonrpc2"
	lsp "go.lsp.dev/protocol"

	"chaperone/protocol"
	"chaperone/server/internal/session"
)

var (
	errExit          = errors.New("the editor said exit")
	errExitTooEarly  = errors.New("the editor said exit before shutdown")
	errShuttingDown  = jsonrpc2.NewError(jsonrpc2.InvalidRequest, "the server is shutting down")
	errUninitialized = jsonrpc2.NewError(jsonrpc2.ServerNotInitialized, "send initialize first")
)

type server struct {
	version  string
	services session.Services
	conn     jsonrpc2.Conn
	routes   map[string]route
	// life ends when the server stops, with the reason as its cause.
	life context.Context
	stop context.CancelCauseFunc
	// background counts the goroutines that Serve waits for.
	background sync.WaitGroup

	// client is set once, by initialize.
	client    client
	plain     plainClient
	documents documents
	offers    privacyOffers

	managerMu sync.Mutex
	opened    *session.Manager

	mu                    sync.Mutex
	initialized, shutDown bool
	folders               []string
	// cancels ends each request that is running in the background.
	cancels map[jsonrpc2.ID]context.CancelFunc
}

// Serve speaks LSP until the client leaves or ctx ends. When it returns, no agent is left running.
func Serve(ctx context.Context, in io.Reader, out io.Writer, version string, services session.Services) error {
	s := &server{version: version, services: services, cancels: map[jsonrpc2.ID]context.CancelFunc{}}
	s.life, s.stop = context.WithCancelCause(ctx)
	s.routes = s.routeTable()
	stream := newStream(in, out, s.stop)
	s.conn = jsonrpc2.NewConn(stream, jsonrpc2.WithCodec(codec{}))
	s.conn.Go(context.WithoutCancel(ctx), s.dispatch)

	<-s.life.Done()
	_ = stream.Close() // Closing a pipe cannot fail.
	<-s.conn.Done()
	s.mu.Lock() // From here on, spawn sees that life has ended.
	s.shutDown = true
	s.mu.Unlock()
	s.background.Wait()
	err := s.closeManager()
	stream.out.flush()

	if cause := context.Cause(s.life); ctx.Err() == nil && !errors.Is(cause, errExit) && !errors.Is(cause, errInputEnded) {
		return errors.Join(cause, err)
	}
	return err
}

// spawn runs work in the background, unless the server is stopping.
func (s *server) spawn(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() == nil {
		s.background.Go(work)
	}
}

// manager opens the database when it is first needed. After a failure, such as a full disk, the next request tries again.
func (s *server) manager() (*session.Manager, error) {
	s.managerMu.Lock()
	defer s.managerMu.Unlock()
	if s.opened != nil {
		return s.opened, nil
	}
	if s.life.Err() != nil {
		return nil, errShuttingDown
	}
	m, err := session.Open(s.services)
	if err != nil {
		return nil, err
	}
	m.Listen(session.Listener{Event: s.forward, Changed: s.changed, Marks: s.marksChanged})
	if warning := m.Store.Warning(); warning != "" {
		s.show(lsp.MessageTypeWarning, warning)
	}
	s.opened = m
	return m, nil
}

func (s *server) closeManager() error {
	s.managerMu.Lock()
	m := s.opened
	s.managerMu.Unlock()
	if m == nil {
		return nil
	}
	return m.Close()
}

func (s *server) forward(event protocol.Event) {
	s.notify(protocol.MethodEvent, event)
	if !s.client.drawsCards {
		s.present(event)
	}
}

func (s *server) changed(topic string) {
	if s.client.drawsCards {
		s.notify(protocol.MethodChanged, protocol.Changed{Topic: topic})
	}
	if topic == protocol.TopicSettings && s.client.refreshesLenses {
		s.spawn(func() { _, _ = s.conn.Call(s.life, lsp.MethodWorkspaceCodeLensRefresh, nil, nil) })
	}
}

// notify queues a notification. It fails only when the client has gone.
func (s *server) notify(method string, params any) {
	if err := s.conn.Notify(context.Background(), method, params); err != nil && s.life.Err() == nil {
		slog.Warn("cannot notify the editor", "method", method, "error", err)
	}
}

// codec is the LSP library's JSON, which mends broken Unicode where the default one fails.
type codec struct{}

func (codec) Marshal(v any) ([]byte, error) {
	if raw, ok := v.(jsonrpc2.RawMessage); ok {
		return raw, nil
	}
	return lsp.Marshal(v)
}

func (codec) Unmarshal(data []byte, v any) error { return lsp.Unmarshal(data, v) }
