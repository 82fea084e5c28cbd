package permissions

// A Rule is one permission rule, such as "Bash(git push *)", and where it came from.
type Rule struct {
	Text    string
	Verdict Verdict
	Origin  Origin
	// File and Line locate the rule, when it is in a file.
	File string
	Line int
	// Anchor is the absolute folder at which a "/path" pattern starts. Empty means the vault.
	Anchor string
}

// An Origin says who stated a rule. The zero value is the least trusted.
type Origin int

// The origins.
const (
	// FromVault is a file that travels with the vault. Its rules never name a dangerous call.
	FromVault Origin = iota
	// FromUser is the user's own settings, a saved grant, or an administrator's settings.
	FromUser
	// FromSession is a grant that lasts for one session.
	FromSession
	// FromRun is the allowlist of one unattended run.
	FromRun
)
