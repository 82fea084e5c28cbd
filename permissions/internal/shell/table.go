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

// A block is the text of one entry. Its header is split after the names of its programs.
type block struct{ programs, subcommand, kind, body string }

var blocks = sync.OnceValue(func() []block {
	_, rest, _ := strings.Cut(Table, "\n[")
	all := make([]block, 0, strings.Count(rest, "\n[")+1)
	for text := range strings.SplitSeq(rest, "\n[") {
		header, body, _ := strings.Cut(text, "\n")
		end := strings.LastIndexByte(header, ']')
		programs, subcommand, _ := strings.Cut(header[:end], " ")
		all = append(all, block{programs, subcommand, strings.TrimSpace(header[end+1:]), body})
	}
	return all
})

// gathered maps each known program that has been asked for to its *entry.
var gathered sync.Map

// program returns a program's entry, or nil. Only those that are asked for are built, to keep start-up short.
func program(name string) *entry {
	if known, ok := gathered.Load(name); ok {
		return known.(*entry)
	}
	var e *entry
	for _, b := range blocks() {
		if !strings.Contains(b.programs, name) || !slices.Contains(strings.Split(b.programs, "|"), name) {
			continue
		}
		if e == nil {
			e = &entry{}
		}
		e.insert(b.subcommand, b)
	}
	if e == nil {
		return nil
	}
	known, _ := gathered.LoadOrStore(strings.Clone(name), e)
	return known.(*entry)
}

// insert files a block under each name of a subcommand such as "pr|issue view|list". With none, it is e's own.
func (e *entry) insert(subcommand string, b block) {
	if subcommand == "" {
		e.kind, e.body = b.kind, b.body
		return
	}
	if e.subs == nil {
		e.subs = map[string]*entry{}
	}
	names, rest, _ := strings.Cut(subcommand, " ")
	for name := range strings.SplitSeq(names, "|") {
		if e.subs[name] == nil {
			e.subs[name] = &entry{}
		}
		e.subs[name].insert(rest, b)
	}
}

// Knows reports whether the table has a program.
func Knows(name string) bool { return program(name) != nil }

// Delegates reports whether the command hands its work to a program that is already running.
func (c *Command) Delegates() bool {
	e := lookup(c.Name)
	return e != nil && e.is("delegates") && (len(c.Words) != 2 || c.Words[1].Text != "--version")
}

// lookup finds a program, also under a versioned name such as python3.12.
func lookup(name string) *entry {
	e := program(name)
	if e == nil {
		if e = program(strings.TrimRight(name, "0123456789.")); e != nil && !e.loaded().is("versioned") {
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
			first, subcommand, _ := strings.Cut(rest, " ")
			other := program(first)
			for name := range strings.FieldsSeq(subcommand) {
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
