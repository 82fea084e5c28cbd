package search

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// maxSieveStates bounds a sieve's memory. Past it, every line that needs a new state is let through.
const maxSieveStates = 1000

// A sieve rules out the lines that a pattern cannot match, for patterns whose needles are common or unknown.
// It is a finite automaton, built as the text calls for it, which Go's regexp lacks. It takes every word
// boundary for granted, so it may let through a line that does not match, but never stops one that does.
// It is not safe for concurrent use.
type sieve struct {
	program *syntax.Prog
	start   *sieveState
	states  map[string]*sieveState
}

// A sieveState is the set of instructions that are waiting for the next character.
type sieveState struct {
	passes, passesAtEnd bool
	ascii               [utf8.RuneSelf]*sieveState
	other               map[rune]*sieveState
	waiting             []uint32
}

const (
	anywhere    = syntax.EmptyWordBoundary | syntax.EmptyNoWordBoundary
	atLineStart = syntax.EmptyBeginLine | syntax.EmptyBeginText
	atLineEnd   = syntax.EmptyEndLine | syntax.EmptyEndText
)

func newSieve(program *syntax.Prog) *sieve {
	s := &sieve{program: program, states: map[string]*sieveState{}}
	s.start = s.state(s.follow(nil, uint32(program.Start), anywhere|atLineStart))
	return s
}

func (s *sieve) passes(line []byte) bool {
	state := s.start
	for i := 0; i < len(line) && !state.passes; {
		if c := line[i]; c < utf8.RuneSelf {
			if state.ascii[c] == nil {
				state.ascii[c] = s.step(state, rune(c))
			}
			state, i = state.ascii[c], i+1
			continue
		}
		r, width := utf8.DecodeRune(line[i:])
		if state.other[r] == nil {
			state.other[r] = s.step(state, r)
		}
		state, i = state.other[r], i+width
	}
	return state.passes || state.passesAtEnd || len(line) == 0
}

func (s *sieve) step(from *sieveState, r rune) *sieveState {
	// A match may start at any character.
	waiting := s.follow(nil, uint32(s.program.Start), anywhere)
	for _, at := range from.waiting {
		switch inst := &s.program.Inst[at]; inst.Op {
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if inst.MatchRune(r) {
				waiting = s.follow(waiting, inst.Out, anywhere)
			}
		}
	}
	return s.state(waiting)
}

// follow adds an instruction to a sorted set, with all that it leads to without reading a character.
func (s *sieve) follow(set []uint32, at uint32, holds syntax.EmptyOp) []uint32 {
	i, found := slices.BinarySearch(set, at)
	if found {
		return set
	}
	set = slices.Insert(set, i, at)
	switch inst := &s.program.Inst[at]; {
	case inst.Op == syntax.InstAlt || inst.Op == syntax.InstAltMatch:
		return s.follow(s.follow(set, inst.Out, holds), inst.Arg, holds)
	case inst.Op == syntax.InstNop || inst.Op == syntax.InstCapture || inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&^holds == 0:
		return s.follow(set, inst.Out, holds)
	}
	return set
}

func (s *sieve) state(waiting []uint32) *sieveState {
	key := fmt.Sprint(waiting)
	if len(s.states) >= maxSieveStates && s.states[key] == nil {
		key = "full"
	}
	if s.states[key] == nil {
		var atEnd []uint32
		for _, at := range waiting {
			atEnd = s.follow(atEnd, at, anywhere|atLineEnd)
		}
		isMatch := func(at uint32) bool { return s.program.Inst[at].Op == syntax.InstMatch }
		s.states[key] = &sieveState{
			passes: key == "full" || slices.ContainsFunc(waiting, isMatch), passesAtEnd: slices.ContainsFunc(atEnd, isMatch),
			other: map[rune]*sieveState{}, waiting: waiting,
		}
	}
	return s.states[key]
}
