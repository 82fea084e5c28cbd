package acp

import (
	"context"
	"errors"

	"chaperone/server/internal/engine"
	"chaperone/server/internal/engine/recap"
)

// Erase implements [engine.Eraser]. ACP has no request that deletes a session, so a profile must know its agent's files.
func (e *Engine) Erase(_ context.Context, spec engine.Spec) error {
	conversations, err := recap.Conversations(spec.StateDir)
	if len(conversations) == 0 {
		return err
	}
	if e.profile.copies == nil {
		return errors.New("where it keeps its chats is not known, so delete this one there too")
	}
	for _, conversation := range conversations {
		err = errors.Join(err, engine.RemoveAll(e.profile.copies(spec.Env, conversation)))
	}
	return err
}
