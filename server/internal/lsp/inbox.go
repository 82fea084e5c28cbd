package lsp

import (
	"context"

	"chaperone/protocol"
	"chaperone/server/internal/session"
	"chaperone/server/internal/unattended"
)

func inbox(v *session.Vault, _ protocol.VaultParams) (any, error) {
	return unattended.Inbox(v)
}

func resumeRun(chat *session.Session, _ protocol.SessionParams) (any, error) {
	return later(func(ctx context.Context) (any, error) { return unattended.Resume(ctx, chat, nil) }), nil
}

func decisionLog(v *session.Vault, params protocol.LogParams) (any, error) {
	return later(func(context.Context) (any, error) {
		params.Vault = v.Root()
		entries, err := v.Manager().Log(params)
		return protocol.Log{Entries: entries}, err
	}), nil
}
