package lsp

import (
	"context"
	"sync"

	"chaperone/capabilities"
	"chaperone/protocol"
)

func (s *server) status(params protocol.StatusParams) (any, error) {
	return later(func(ctx context.Context) (any, error) {
		known := capabilities.Engines()
		status := protocol.Status{Version: s.version, Engines: make([]protocol.EngineStatus, len(known))}
		var probes sync.WaitGroup
		for i, engine := range known {
			probes.Go(func() { status.Engines[i] = s.services.Status(ctx, engine.Name, params.Login) })
		}
		probes.Wait()
		return status, ctx.Err()
	}), nil
}
