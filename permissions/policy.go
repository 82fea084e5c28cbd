// Package permissions decides whether an agent's tool call may run.
//
// The decision is pure: it reads no disk, clock or environment, and starts no process.
// [New] builds a [Policy] from rules, and [Policy.Decide] judges a [Call] with the facts that [Files] supplies.
package permissions

// Config is all that a Policy is built from. Folders are absolute, with symlinks resolved.
type Config struct {
	Vault string
	Home  string
	// Rules may come in any order, except that a negated pattern follows the rules that it exempts from.
	Rules []Rule
	// ConfigDir holds Chaperone's settings, which no call may change.
	ConfigDir string
	// DataDir holds Chaperone's chats and logs, which no call may read or change.
	DataDir string
	// Outward are a site's own outward commands, such as "deploy" or "acme release". Like "git push",
	// they are asked about unless one of the user's rules names them.
	Outward []string
	// NoSubstitution are commands, such as "gh pr comment", that are denied when an argument holds a
	// command substitution.
	NoSubstitution []string
}

// A Situation is the state of the session in which a call is made.
type Situation struct {
	Mode Mode
	// Plan denies whatever is not provably read-only.
	Plan  bool
	Files Files
}

// A Policy judges calls. It never changes, and is safe for concurrent use.
type Policy struct {
	config Config
}

// New builds a policy. An allow rule that does not parse is skipped; a deny or ask rule that does not parse
// denies every call, since nobody can tell what it was meant to stop. [CheckRules] finds both beforehand.
func New(config Config) *Policy { return &Policy{config: config} }

// Decide judges a call.
func (p *Policy) Decide(call Call, s Situation) Decision {
	return Decision{Reason: "The policy cannot judge calls yet."}
}

// HidesName reports whether a deny rule covers the file or folder at an absolute path, so that listings and
// searches must leave it out. It asks nothing of the disk: give it both a link and its target.
func (p *Policy) HidesName(volume Volume, path string) bool { return false }

// HidesText reports whether a file's text must stay out of a search or of the context: HidesName holds, an ask
// rule covers it, or it is a secret that none of the user's rules names. A file that a call names by itself
// has been through Decide, and needs no such check.
func (p *Policy) HidesText(volume Volume, path string) bool { return false }

// Example returns a typical call that an allow rule is meant to let through, and false if it does not parse.
func (p *Policy) Example(rule Rule) (Call, bool) { return Call{}, false }

// A Problem is something wrong with one rule.
type Problem struct {
	// Index is the rule's place in the list that was checked.
	Index int
	Kind  ProblemKind
	// Message says what is wrong and, where that is known, what to write instead.
	Message string
}

// A ProblemKind says how much a Problem matters.
type ProblemKind int

// The kinds of problem.
const (
	// Malformed is a rule that does not parse.
	Malformed ProblemKind = iota
	// NeverMatches is a rule that parses but can match no call, such as "Grep(notes/**)".
	NeverMatches
	// Shadowed is an allow rule whose every call a deny or ask rule takes first.
	Shadowed
)

// CheckRules returns the problems of a list of rules, at most one for each, in order.
func CheckRules(rules []Rule) []Problem { return nil }

// FeatureBranch returns rules that let an agent work on "feature/*" branches and open a pull request,
// and that refuse forced pushes, pushes to the default branch, and merging.
func FeatureBranch(defaultBranch string) (allow, deny []string) { return nil, nil }
