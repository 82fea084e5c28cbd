// Package planning holds the exchange about a plan, for agents that end their turn with one rather than ask.
package planning

import (
	"context"
	"encoding/json"

	"github.com/google/uuid"

	"chaperone/server/internal/engine"
)

// Run sends a turn with send, which returns the plan that the agent proposed, if any. Under Plan that is put
// to the host, and the answer goes to the agent as another prompt, until a reply holds no plan.
func Run(ctx context.Context, host engine.Host, turn engine.Turn, send func(engine.Turn) (plan string, err error)) error {
	for feedback := ""; ; {
		plan, err := send(turn)
		if err != nil || !turn.Plan || plan == "" {
			return err
		}
		call := engine.Call{ID: uuid.NewString()}
		call.Tool = "ExitPlanMode"
		call.Input, _ = json.Marshal(map[string]string{"plan": plan})
		host.Report(engine.ToolStarted{Call: call})
		answer := host.Authorize(ctx, call)
		host.Report(engine.ToolFinished{ID: call.ID, Output: answer.Message, Failed: !answer.Allow})
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case answer.Allow:
			turn.Plan, feedback = false, "The user approved the plan. Carry it out."
		case answer.Message == "" || answer.Message == feedback:
			// The same refusal twice would only bring the same plan again.
			return nil
		default:
			feedback = answer.Message
		}
		turn.Blocks = []engine.Block{{Text: feedback}}
	}
}
