package session

import "fmt"

// graceSteps is how many more answers a subagent gets, to write its report, once its budget is spent.
const graceSteps = 3

// A budgetError ends a turn whose subagent went on after its budget was spent.
type budgetError struct{ budget string }

func (e *budgetError) Error() string {
	return fmt.Sprintf("A subagent kept going after it had used its %s, so the turn was stopped. Raise \"limits\" in the settings to allow more.", e.budget)
}

// spending is what one subagent has used in a turn.
type spending struct {
	steps, calls int
	// spent names the budget that ran out, which happened at the step spentAt.
	spent   string
	spentAt int
}

// spend counts against a subagent's budgets, and returns its spending afterwards.
func (t *Turn) spend(subagent string, steps, calls int) (spending, error) {
	now, err := t.snapshot()
	if err != nil {
		return spending{}, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	used := t.subagents[subagent]
	used.steps += steps
	used.calls += calls
	switch limits := now.Settings.Global.Limits; {
	case used.spent != "":
	case used.steps > limits.SubagentSteps:
		used.spent, used.spentAt = fmt.Sprintf("%d steps", limits.SubagentSteps), used.steps
	case used.calls > limits.SubagentCalls:
		used.spent, used.spentAt = fmt.Sprintf("%d tool calls", limits.SubagentCalls), used.steps
	}
	t.subagents[subagent] = used
	return used, nil
}

// SpentBudget names a budget that one of the turn's subagents used up, such as "100 steps", or is empty.
func (t *Turn) SpentBudget() (spent string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, used := range t.subagents {
		spent = max(spent, used.spent)
	}
	return spent
}

// step counts one answer of a model. The answer's calls may have reached the gate first.
func (t *Turn) step(subagent string) {
	if subagent == "" {
		t.mu.Lock()
		t.answered = true
		t.mu.Unlock()
		return
	}
	used, err := t.spend(subagent, 1, 0)
	if err == nil && used.spent != "" && used.steps > used.spentAt+graceSteps {
		t.stop(&budgetError{used.spent})
	}
}

// admit counts a call against the run's limit and its subagent's budget, the first time that it is seen.
func (t *Turn) admit(c call) *refusal {
	c.trail.mu.Lock()
	counted := c.trail.admitted
	c.trail.admitted = true
	c.trail.mu.Unlock()
	if counted {
		return nil
	}
	if run := t.prompt.Unattended; run != nil && run.Admit != nil {
		if err := run.Admit(); err != nil {
			t.stop(err)
			return &refusal{by: byPolicy, reason: err.Error(), withdrawn: true}
		}
	}
	if c.Subagent == "" {
		return nil
	}
	used, err := t.spend(c.Subagent, 0, 1)
	if err != nil {
		return failure(err)
	}
	if used.spent != "" {
		return &refusal{by: byPolicy, reason: "This subagent has used its " + used.spent + ".", advice: "Make no more calls. Report what you have."}
	}
	return nil
}
