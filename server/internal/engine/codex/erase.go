package codex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"chaperone/server/internal/engine"
	"chaperone/server/internal/engine/recap"
	"chaperone/server/internal/store/sqlitefile"
)

// Erase implements [engine.Eraser]. Codex deletes a thread itself, with those of its subagents,
// but leaves their text in the unused parts of its databases.
func (e *Engine) Erase(ctx context.Context, spec engine.Spec) error {
	threads, err := recap.Conversations(spec.StateDir)
	// Chat only has its CODEX_HOME in the state folder.
	threads = slices.DeleteFunc(threads, func(thread recap.Conversation) bool { return thread.ChatOnly })
	if len(threads) == 0 {
		return err
	}
	spec.Dir = spec.StateDir // The vault may be gone.
	program, err := e.find(ctx, spec)
	if err != nil {
		return err
	}
	databases, err := program.deleteThreads(ctx, spec, threads)
	for _, path := range databases {
		if failure := sqlitefile.Scrub(ctx, path); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", path, failure))
		}
	}
	return err
}

// deleteThreads returns the paths of Codex's databases, which it has closed by then.
func (p program) deleteThreads(ctx context.Context, spec engine.Spec, threads []recap.Conversation) (databases []string, _ error) {
	server, err := p.launch(ctx, settings{"projects": projects(spec), "features.plugins": false}, nil)
	if err != nil {
		return nil, err
	}
	defer server.close()
	var read struct {
		Config struct {
			Folder string `json:"sqlite_home"`
		}
	}
	err = server.call(ctx, "config/read", object{}, &read)
	for _, thread := range threads {
		// The user may have deleted it in Codex already.
		if failure := server.call(ctx, "thread/delete", object{"threadId": thread.ID}, nil); failure != nil && !strings.Contains(failure.Error(), "no rollout found") {
			err = errors.Join(err, failure)
		}
	}
	return engine.Matches(cmp.Or(read.Config.Folder, engine.Getenv(p.env, "CODEX_SQLITE_HOME"), server.home), "*.sqlite"), err
}
