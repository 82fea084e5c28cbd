package claude

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"chaperone/server/internal/engine"
)

// The CLI's names for the API's errors.
const (
	errorAuthentication = "authentication_failed"
	errorRateLimit      = "rate_limit"
)

func outdated(version string) *engine.Problem {
	return &engine.Problem{Kind: engine.Outdated, Text: fmt.Sprintf(
		"Claude Code %s can run a tool call when the gate fails, so it gets no prompt. Run `%s` to get %s or later.",
		version, about().Update, about().MinVersion)}
}

func loggedOut() *engine.Problem {
	return &engine.Problem{Kind: engine.LoggedOut, Text: fmt.Sprintf(
		"Claude Code is not logged in, or its key was refused. Run `%s` in a terminal, or check your API key, then try again.", about().Login)}
}

func crashed(how string) *engine.Problem {
	return &engine.Problem{Kind: engine.Crashed, Text: fmt.Sprintf(
		"Claude Code stopped (%s). The chat is kept: send a message to go on. If it happens again, run `chaperone doctor`.", how)}
}

// failure words a turn that ended in an error of the given kind.
func failure(kind, text string) *engine.Problem {
	text = strings.TrimRight(strings.TrimSpace(text), ".")
	switch kind {
	case errorAuthentication:
		return loggedOut()
	case errorRateLimit:
		return &engine.Problem{Kind: engine.RateLimited, Text: fmt.Sprintf(
			"Claude Code is rate-limited: %s. Wait for the limit to reset, or choose another model.", text)}
	}
	return &engine.Problem{Text: fmt.Sprintf("Claude Code could not finish: %s. Try again, or start a new chat.", text)}
}

// retrying words a failed request that the CLI will make again.
func retrying(m *message) engine.Notice {
	kind, cause := engine.Retrying, "The model's API cannot be reached"
	switch {
	case m.ErrorStatus == http.StatusTooManyRequests:
		kind, cause = engine.RateLimited, "Claude Code is rate-limited"
	case m.ErrorStatus != 0:
		cause = fmt.Sprintf("The model's API answered with error %d", m.ErrorStatus)
	}
	delay := max(time.Second, (time.Duration(m.RetryDelayMS) * time.Millisecond).Round(time.Second))
	return engine.Notice{Problem: engine.Problem{Kind: kind, Text: fmt.Sprintf(
		"%s. Trying again in %v (%d of %d): wait, or stop the turn.", cause, delay, m.Attempt, m.MaxRetries)}}
}

func notice(text string) engine.Notice { return engine.Notice{Problem: engine.Problem{Text: text}} }
