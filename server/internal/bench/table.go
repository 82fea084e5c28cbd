package main

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// A row is one of Chaperone's figures, and what it is held against.
type row struct {
	name string
	ours series
	// bare, perTurn and sdk are the same figure of the other ways to drive the CLI.
	bare, perTurn, sdk series
	// against names the baseline. With one, the budget is a ratio to it; without, it is in seconds or bytes.
	against  string
	baseline series
	// budget is zero for a figure that is only reported.
	budget float64
}

func (r row) cells() []string {
	var against, ratio, budget, verdict string
	figure, limit := r.ours.median(), r.ours.format(r.budget)
	if r.against != "" {
		figure, limit = figure/r.baseline.median(), fmt.Sprintf("%.3gx", r.budget)
		against, ratio = fmt.Sprintf("%s, %s", r.against, r.baseline), fmt.Sprintf("%.3gx", figure)
	}
	if r.budget > 0 {
		budget, verdict = limit, "met"
		if figure > r.budget {
			verdict = "MISS"
		}
	}
	return []string{r.name, r.ours.String(), r.bare.String(), r.perTurn.String(), r.sdk.String(), against, ratio, budget, verdict}
}

// table lays the rows out for a terminal, and is Markdown too.
func table(rows []row) string {
	var text strings.Builder
	aligned := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
	line := func(cells ...string) { fmt.Fprintf(aligned, "| %s\t|\n", strings.Join(cells, "\t| ")) }
	line("Measure", "Chaperone", "Bare CLI", "Per turn", "SDK host", "Against", "Ratio", "Budget", "")
	line("---", "--:", "--:", "--:", "--:", "---", "--:", "--:", "---")
	for _, r := range rows {
		line(r.cells()...)
	}
	aligned.Flush()
	return text.String()
}
