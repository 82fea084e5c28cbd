package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"chaperone/protocol"
)

// runOutput shows a run: the reply or the JSON report on standard output, and all else on standard error.
// A run that goes well says nothing there unless someone is watching, so cron mails only the reply.
type runOutput struct {
	asJSON, verbose bool
}

func (o *runOutput) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print a JSON report in place of the reply")
	cmd.Flags().BoolVar(&o.verbose, "progress", isatty.IsTerminal(os.Stderr.Fd()), "show each call as it happens (default on a terminal)")
}

func (o *runOutput) progress(cmd *cobra.Command) func(protocol.Event) {
	return func(event protocol.Event) {
		switch {
		case event.Type == protocol.EventNotice && (event.Level == protocol.LevelWarning || o.verbose && event.Level == protocol.LevelInfo):
			cmd.PrintErrln("chaperone:", printable(event.Text))
		case event.Type == protocol.EventTool && o.verbose && event.Tool.Status != protocol.ToolPending && event.Tool.Status != protocol.ToolDone:
			cmd.PrintErrf("%-8s %s %s\n", event.Tool.Status, printable(event.Tool.Name), printable(event.Tool.Summary))
		}
	}
}

// finish prints the report and returns the run's exit.
func (o *runOutput) finish(cmd *cobra.Command, report protocol.Run, err error) error {
	if report.Outcome == "" {
		return err
	}
	if o.asJSON {
		err = errors.Join(err, printJSON(cmd.OutOrStdout(), report))
	} else if report.Text != "" {
		fmt.Fprintln(cmd.OutOrStdout(), printableLines(report.Text))
	}
	if report.SessionID == "" {
		cmd.PrintErrln("preflight passed")
	}
	if o.verbose {
		for _, change := range report.Changes {
			cmd.PrintErrf("%-8s %s\n", change.Kind, printable(change.Path))
		}
	}
	for _, denial := range report.Denials {
		cmd.PrintErrf("denied: %s %s: %s\n", printable(denial.Tool), printable(denial.Summary), printable(denial.Reason))
	}
	if report.Detail != "" {
		cmd.PrintErrln(printableLines(report.Detail))
	}
	if len(report.Proposals) > 0 {
		cmd.PrintErrf("Proposals that wait for you: %d. See chaperone inbox.\n", len(report.Proposals))
	}
	if report.ExitCode != 0 {
		return &exit{code: report.ExitCode, err: err}
	}
	return err
}

// printableLines is printable for text whose line breaks and tabs are meant.
func printableLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(strings.TrimRight(text, "\r\n"), "\r\n", "\n"), "\n")
	for i, line := range lines {
		cells := strings.Split(line, "\t")
		for j, cell := range cells {
			cells[j] = printable(cell)
		}
		lines[i] = strings.Join(cells, "\t")
	}
	return strings.Join(lines, "\n")
}

// printJSON prints a value on one line.
func printJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
