package settings

import (
	"errors"
	"fmt"
)

// A Severity says what a problem does to its file.
type Severity int

// The severities, numbered as in LSP.
const (
	// Error rejects the whole file.
	Error Severity = iota + 1
	// Warning skips one entry, or points out that it has no effect.
	Warning
)

// A Problem is one mistake in a settings file.
type Problem struct {
	File string
	// Line counts from 1.
	Line int
	// Start and End are byte offsets in the file's text.
	Start, End int
	Severity   Severity
	Message    string
}

// Error returns "file:line: message".
func (p Problem) Error() string { return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message) }

// rejection joins the problems that reject a file, and is nil when there are none.
func rejection(problems []Problem) error {
	// A file of garbage can have thousands, and the first few say enough.
	const most = 5
	var errs []error
	for _, problem := range problems {
		if problem.Severity == Error && len(errs) < most {
			errs = append(errs, problem)
		}
	}
	return errors.Join(errs...)
}
