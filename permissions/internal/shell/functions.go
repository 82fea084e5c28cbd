package shell

import (
	"maps"
	"slices"
	"strconv"

	"mvdan.cc/sh/v3/syntax"
)

// A function is one that the script defines.
type function struct {
	bodies []*syntax.Stmt
	// certain is set when the definition always runs, so that the name cannot mean a program.
	certain, called, running bool
	state                    state
	scopes                   []scope
}

func (a *analysis) declareFunction(decl *syntax.FuncDecl, s state, sc scope) {
	if decl.Name == nil {
		a.stmt(decl.Body, s, sc)
		return
	}
	if a.functions == nil {
		a.functions = map[string]*function{}
	}
	f := a.functions[decl.Name.Value]
	if f == nil {
		f = &function{state: s}
		a.functions[decl.Name.Value] = f
	}
	if !slices.Contains(f.bodies, decl.Body) {
		f.bodies, f.scopes, f.called = append(f.bodies, decl.Body), append(f.scopes, sc), false
	}
	f.certain = f.certain || a.depth == 1
}

func (a *analysis) callFunction(f *function, args []Word, s state, sc scope) state {
	if f.running {
		a.fail("a function in it calls itself")
		return s
	}
	f.called, f.running = true, true
	defer func() { f.running = false }()
	after := s // What the body sets may be local to it.
	for i, body := range f.bodies {
		inner := f.scopes[i]
		inner.stdin = sc.stdin
		after = merge(after, a.once(withArguments(s, args), func(s state) state { return a.stmt(body, s, inner).after() }))
	}
	return after
}

// uncalledFunctions judges the functions that nothing was seen to call, since a trap or a later command may.
func (a *analysis) uncalledFunctions() {
	if a.functions == nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(a.functions)) {
		if f := a.functions[name]; !f.called {
			a.callFunction(f, nil, f.state, scope{})
		}
	}
}

// withArguments sets $1 to $9 and $@. With several arguments, $@ is known only as far as they are found files.
func withArguments(s state, args []Word) state {
	all := unknown("$@")
	if len(args) == 1 {
		all = args[0]
	}
	s = s.set("@", all)
	known := true
	for i := range 9 {
		name := strconv.Itoa(i + 1)
		s.vars[name] = unknown("$" + name) // The map is the copy that set has just made.
		if i < len(args) && known {
			s.vars[name], known = args[i], !args[i].splits
		}
	}
	return s
}
