// Package redact masks credentials in a command or a tool's input, for the log.
//
// It knows a credential by its shape or by the name beside it, so one with neither stays.
// It masks single values, and never a variable or a substitution: the log must still show what ran.
package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Mask stands where a credential was.
const Mask = "***"

// A pattern finds one kind of credential: its group "secret" or, if its group "name" is the name of a
// credential, the value after the match.
type pattern struct {
	// hints are lower-case words, one of which is in any match. Most text has none, and skips the search.
	hints string
	regex *regexp.Regexp
}

const (
	// bare is a word that ends where a shell, a URL or a JSON text would end it.
	bare = `[^\s"'\\;&|<>()` + "`" + `]+`
	// value is one word of a command, quoted or not.
	value     = `(?P<secret>\\"[^"\n]*\\"|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|["']?` + bare + `)`
	nameHints = "token secret pass pwd key auth credential cookie sig"
	// sameCommand is the rest of a command, up to a flag.
	sameCommand = `\b[^;&|\n]*?\s`
)

var patterns = sync.OnceValue(func() []pattern {
	p := func(hints, expr string) pattern { return pattern{hints, regexp.MustCompile(expr)} }
	return []pattern{
		p("private key", `-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s*(?P<secret>(?:[\w+/=:, \t\r\n-]|\\n)+?)\s*(?:-----END|$|[^\w+/=:,\s\\-])`),
		p("authorization", `(?i)authorization\\?["']?[ \t]*[:=][ \t]*\\?["']?(?:(?:basic|bearer|token|bot|digest|negotiate|apikey|key) +)?(?P<secret>`+bare+`)`),
		p("bearer", `\bBearer +(?P<secret>[\w.~+/=-]{12,})`),
		p("cookie", `(?i)\bcookie: *(?P<secret>`+bare+`(?:; ?[\w.-]+=`+bare+`)*)`),
		p("://", `://[^\s/:@"']*:(?P<secret>[^\s/"']+)@`),
		p("://", `(?i)\bhttps?://(?P<secret>[^\s/:@"']+)@`),
		p(nameHints, `(?:^|\s)--?(?P<name>[\w-]+)[ \t]+`),
		p(nameHints, `\b(?:set|config)[ \t]+(?P<name>[\w./:-]*[_.][\w./:-]*)[ \t]+`),
		p("curl", `\bcurl`+sameCommand+`(?:-[a-zA-Z]*[uU] *|--(?:proxy-)?user[ =]+)["']?[^\s:"']*:(?P<secret>[^\s"';&|]+)`),
		p("mysql mariadb", `\b(?:mysql|mariadb)[\w-]*`+sameCommand+`-p`+value),
		p("sshpass login", `\b(?:sshpass|(?:docker|podman|az|oc|registry) login)`+sameCommand+`-p *`+value),
		p("redis-cli", `\bredis-cli`+sameCommand+`-a +`+value),
		p("hooks", `(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/(?P<secret>[\w/-]+)`),
		p("sk- _live_ _test_ gh github_pat_ glpat- xox xapp- akia asia aiza ya29. npm_ pypi- hf_ eyj", `\b(?P<secret>`+strings.Join([]string{
			`sk-(?:ant-|proj-|or-)[\w-]{16,}`, `sk-[A-Za-z0-9]{20,}`, `[sr]k_(?:live|test)_\w{16,}`,
			`gh[pousr]_[A-Za-z0-9]{20,}`, `github_pat_\w{20,}`, `glpat-[\w-]{20,}`, `(?:xox[a-z]|xapp)-[\w-]{10,}`,
			`(?:AKIA|ASIA)[A-Z0-9]{16}\b`, `AIza[\w-]{35}`, `ya29\.[\w.-]{20,}`,
			`(?:npm|hf)_[A-Za-z0-9]{30,}`, `pypi-Ag[\w-]{30,}`, `eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*`,
		}, "|")+`)`),
		p(nameHints, `(?P<name>[\w.-]+)\\?["']?(?:[ \t]*=[ \t]+|[ \t]+=|=|:[ \t]*)`),
	}
})

// Text returns text with its credentials masked.
func Text(text string) string {
	lower := strings.ToLower(text)
	for _, p := range patterns() {
		if slices.ContainsFunc(strings.Fields(p.hints), func(hint string) bool { return strings.Contains(lower, hint) }) {
			text = p.mask(text)
		}
	}
	return text
}

func (p pattern) mask(text string) string {
	var out strings.Builder
	secret, name := 2*p.regex.SubexpIndex("secret"), 2*p.regex.SubexpIndex("name")
	for {
		at := p.regex.FindStringSubmatchIndex(text)
		if at == nil {
			return out.String() + text
		}
		var start, end int
		if name < 0 {
			start, end = at[secret], at[secret+1]
		} else if start = at[1]; isSecretName(text[at[name]:at[name+1]]) && !strings.HasPrefix(text[start-1:], " -") {
			end = start + len(leadingValue().FindString(text[start:]))
		} else {
			// What follows may be the next name, as in --header "token=abc".
			start, end = at[name+1], at[name+1]
		}
		out.WriteString(text[:start] + masked(text[start:end]))
		text = text[end:]
	}
}

var leadingValue = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^" + value) })

// masked keeps the quotes of a value, and all of one that is computed when the command runs.
func masked(value string) string {
	inner := strings.TrimLeft(value, `\"'`)
	quote := value[:len(value)-len(inner)]
	computed := strings.HasPrefix(inner, "$") || strings.Contains(inner, "$(") || strings.Contains(inner, "`")
	switch scheme := strings.ToLower(inner); {
	case inner == "", computed && quote != "'", strings.Contains(inner, Mask), scheme == "bearer", scheme == "basic", scheme == "token":
		return value
	case quote != "" && strings.ContainsAny(inner, ";&|") && strings.ContainsAny(inner, " \t"):
		// The quote may be a closing one, as in grep "token=" a; rm "b". Then the rest is commands, and must show.
		word := strings.IndexAny(inner, ";&| \t")
		return quote + masked(inner[:word]) + inner[word:]
	case !strings.HasSuffix(inner, quote):
		return quote + Mask
	}
	return quote + Mask + quote
}

// isSecretName reports whether a variable, flag or field of this name holds a credential.
// The end of the name decides: "token" does, and "max_tokens" and "token-file" do not.
func isSecretName(name string) bool {
	lower := strings.ToLower(strings.TrimLeft(name, "-"))
	joined := strings.NewReplacer("-", "", "_", "", ".", "").Replace(lower)
	endsIn := func(text, endings string) bool {
		return slices.ContainsFunc(strings.Fields(endings), func(ending string) bool { return strings.HasSuffix(text, ending) })
	}
	switch {
	case strings.HasPrefix(lower, "no-"), lower == "with-token":
		return false
	case endsIn(joined, "token secret password passwd passphrase credential credentials authorization cookie"),
		endsIn(joined, "apikey accesskey secretkey privatekey authkey accountkey signingkey encryptionkey"):
		return true
	}
	return endsIn("_"+strings.ReplaceAll(lower, "-", "_"), "_pass _sshpass _auth _sig _signature") || endsIn(name, "_KEY _PWD")
}
