package session

import (
	"slices"
	"sync"

	"chaperone/permissions"
	"chaperone/protocol"
	"chaperone/server/internal/vault"
)

// maskedCommands maps the trail of each command that may be running under the mask to its *maskedCommand.
// The masker's refreshing lock guards a command's covers.
type maskedCommands struct{ sync.Map }

type maskedCommand struct {
	// withheld are the denied files that it must not come upon.
	withheld []string
	// script is set if what it reads is not known, and covers are then what was masked as it started.
	script bool
	covers []vault.Cover
}

func (m *maskedCommands) add(call *trail, effects permissions.Effects) {
	m.Store(call, &maskedCommand{withheld: effects.Withheld, script: isScript(effects)})
}

// running drops the commands that have ended. One in the background outlives its call, and so stays.
func (m *maskedCommands) running() (commands []*maskedCommand) {
	for key, command := range m.Range {
		call := key.(*trail)
		call.mu.Lock()
		inBackground, _ := field(decode(call.request.Input), "run_in_background")
		runs := !slices.Contains([]string{protocol.ToolDone, protocol.ToolFailed, protocol.ToolDenied}, call.shown.Status) || call.background || inBackground == true
		call.mu.Unlock()
		if runs {
			commands = append(commands, command.(*maskedCommand))
		} else {
			m.Delete(key)
		}
	}
	return commands
}

func (m *maskedCommands) withheld() (paths []string) {
	for _, command := range m.running() {
		paths = append(paths, command.withheld...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// exposed returns the private paths that a running script's mask lacks, since a seal stays with the file that it was put on.
func (m *maskedCommands) exposed(now []vault.Cover) (paths []string) {
	for _, command := range m.running() {
		if command.script && command.covers == nil {
			command.covers = now
		}
		for _, then := range command.covers {
			if i := slices.IndexFunc(now, func(c vault.Cover) bool { return c.Root == then.Root }); i >= 0 {
				paths = append(paths, now[i].Index.NewSince(then.Index)...)
			}
		}
	}
	return paths
}
