package shell

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
)

// Table is what is known of each program. Its first lines explain its format.
//
//go:embed programs.txt
var Table string

// An entry is one block of the table. Its body is read on first use, to keep start-up short.
type entry struct {
	kind, body string
	// subs are the subcommands, by their first word.
	subs map[string]*entry

	once     sync.Once
	flags    []*flag
	operands []string
	traits   []string
	code     string
	grant    string
}

// A flag is one option of a program, in all its spellings.
type flag struct {
	names []string
	// values is how many words follow it. An optional value is attached or absent.
	values   int
	optional bool
	role     string
	effects  []string
}

var programs = sync.OnceValue(func() *entry {
	root := &entry{subs: make(map[string]*entry, 512)}
	_, blocks, _ := strings.Cut(Table, "\n[")
	for block := range strings.SplitSeq(blocks, "\n[") {
		header, body, _ := strings.Cut(block, "\n")
		end := strings.LastIndexByte(header, ']')
		root.insert(header[:end], strings.TrimSpace(header[end+1:]), body)
	}
	return root
})

// insert files a block under each name of a header such as "gh pr|issue view|list".
func (e *entry) insert(header, kind, body string) {
	names, rest, deeper := strings.Cut(header, " ")
	if e.subs == nil {
		e.subs = map[string]*entry{}
	}
	for name := range strings.SplitSeq(names, "|") {
		child := e.subs[name]
		if child == nil {
			child = &entry{}
			e.subs[name] = child
		}
		if deeper {
			child.insert(rest, kind, body)
		} else {
			child.kind, child.body = kind, body
		}
	}
}

// lookup finds a program, also under a versioned name such as python3.12.
func lookup(name string) *entry {
	e := programs().subs[name]
	if e == nil {
		if e = programs().subs[strings.TrimRight(name, "0123456789.")]; e != nil && !e.loaded().is("versioned") {
			return nil
		}
	}
	return e.loaded()
}

func (e *entry) loaded() *entry {
	if e != nil {
		e.once.Do(e.load)
	}
	return e
}

func (e *entry) load() {
	for line := range strings.Lines(e.body) {
		key, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch rest = strings.TrimSpace(rest); key {
		case "flags":
			for spec := range strings.FieldsSeq(rest) {
				e.flags = append(e.flags, parseFlag(spec))
			}
		case "flags-of":
			other := programs()
			for name := range strings.FieldsSeq(rest) {
				other = other.subs[name]
			}
			e.flags = append(e.flags, other.loaded().flags...)
		case "operands":
			e.operands = strings.Fields(rest)
		case "traits":
			e.traits = strings.Fields(rest)
		case "code":
			e.code = rest
		case "grant":
			e.grant = rest
		}
	}
}

func parseFlag(spec string) *flag {
	f := &flag{}
	spec, effects, ok := strings.Cut(spec, ":")
	if ok {
		f.effects = strings.Split(effects, ",")
	}
	if i := strings.IndexAny(spec, "=?"); i >= 0 {
		f.values, f.optional, f.role = strings.Count(spec, "="), spec[i] == '?', strings.TrimLeft(spec[i:], "=?")
		spec = spec[:i]
	}
	f.names = strings.Split(spec, "|")
	return f
}

func (e *entry) is(trait string) bool { return slices.Contains(e.traits, trait) }

// role returns what the program does with the operand at index i of n.
func (e *entry) role(i, n int) string {
	for at, role := range e.operands {
		if role, repeats := strings.CutSuffix(role, "..."); repeats {
			after := e.operands[at+1:]
			if fromEnd := n - i; fromEnd <= len(after) {
				return after[len(after)-fromEnd]
			}
			return role
		}
		if at == i {
			return role
		}
	}
	return "mention"
}

// canAct reports whether some option makes the program do more than read.
func (e *entry) canAct() bool {
	return slices.ContainsFunc(e.flags, func(f *flag) bool {
		return f.role == "write" || f.role == "run" || slices.Contains(f.effects, "acts") || slices.Contains(f.effects, "writes")
	})
}
