package lsp

import (
	"context"
	"errors"

	"chaperone/protocol"
	"chaperone/server/internal/session"
)

func (s *server) newSession(params protocol.NewSessionParams) (any, error) {
	chat, err := s.startSession(params)
	if err != nil {
		return nil, err
	}
	return later(func(ctx context.Context) (any, error) {
		// The reply lists the gaps. An error here comes again with the first prompt.
		_ = chat.ReviewGaps(ctx)
		return chat.State(), nil
	}), nil
}

func (s *server) startSession(params protocol.NewSessionParams) (*session.Session, error) {
	v, err := s.vault(params.Vault)
	if err != nil {
		return nil, err
	}
	chat, err := v.NewSession(session.Options{Mode: params.Mode, Engine: params.Engine})
	if err != nil {
		return nil, err
	}
	s.plain.use(chat.ID())
	chat.Warm()
	return chat, nil
}

func listSessions(v *session.Vault, params protocol.ListSessionsParams) (any, error) {
	return later(func(context.Context) (any, error) {
		sessions, err := v.Sessions(params.Query)
		return protocol.SessionList{Sessions: sessions}, err
	}), nil
}

func getSession(chat *session.Session, params protocol.GetSessionParams) (any, error) {
	return chat.History(params.After)
}

func prompt(chat *session.Session, params protocol.PromptParams) (any, error) {
	return runTurn(chat.Begin(session.Prompt{Text: params.Text, Attachments: params.Attachments}))
}

func retry(chat *session.Session, _ protocol.SessionParams) (any, error) {
	return runTurn(chat.BeginRetry())
}

func runTurn(turn *session.Turn, err error) (any, error) {
	return later(func(ctx context.Context) (any, error) { return turn.Run(ctx) }), err
}

func preview(chat *session.Session, params protocol.PromptParams) (any, error) {
	return later(func(ctx context.Context) (any, error) {
		items, err := chat.Preview(ctx, session.Prompt{Text: params.Text, Attachments: params.Attachments})
		return protocol.Preview{Items: items}, err
	}), nil
}

func cancelTurn(chat *session.Session, _ protocol.SessionParams) (any, error) {
	chat.Cancel()
	return nil, nil
}

func setMode(chat *session.Session, params protocol.ModeParams) (any, error) {
	return chat.SetMode(params.Mode)
}

func upgrade(chat *session.Session, params protocol.ModeParams) (any, error) {
	return chat.Upgrade(params.Mode)
}

func setPlan(chat *session.Session, params protocol.PlanParams) (any, error) {
	if params.Plan == nil {
		return nil, errors.New("plan is missing: send true or false")
	}
	return chat.SetPlan(*params.Plan)
}

func setModel(chat *session.Session, params protocol.ModelParams) (any, error) {
	return chat.SetModel(params.Model)
}

func acceptGaps(chat *session.Session, params protocol.AcceptGapsParams) (any, error) {
	state, err := chat.AcceptGaps(params.Gaps)
	if err == nil {
		chat.Warm()
	}
	return state, err
}

func sessionOptions(chat *session.Session, _ protocol.SessionParams) (any, error) {
	return later(func(ctx context.Context) (any, error) { return chat.Options(ctx) }), nil
}

func renameSession(chat *session.Session, params protocol.RenameParams) (any, error) {
	return chat.Rename(params.Title)
}

func exportSession(chat *session.Session, _ protocol.SessionParams) (any, error) {
	markdown, err := chat.Export()
	return protocol.Export{Markdown: markdown}, err
}

func undo(chat *session.Session, params protocol.UndoParams) (any, error) {
	return chat.Undo(params.Turn, params.URI, params.Force)
}

func closeSession(chat *session.Session, _ protocol.SessionParams) (any, error) {
	return later(func(context.Context) (any, error) { return nil, chat.Close() }), nil
}

func deleteSession(chat *session.Session, _ protocol.SessionParams) (any, error) {
	return later(func(context.Context) (any, error) { return nil, chat.Delete() }), nil
}

func (s *server) answer(params protocol.AnswerParams) (any, error) {
	m, err := s.manager()
	if err != nil {
		return nil, err
	}
	return nil, m.Answer(params)
}
