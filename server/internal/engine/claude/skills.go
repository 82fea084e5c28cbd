package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"chaperone/server/internal/engine"
)

// authorizeMentions puts each file that a skill names by @path to the host as a Read,
// because the CLI sends those files, with no tool call, once the skill is allowed.
func (a *agent) authorizeMentions(ctx context.Context, skill engine.Call) engine.Answer {
	var input struct{ Skill, Args string }
	if err := json.Unmarshal(skill.Input, &input); err != nil {
		return engine.Answer{Message: "The skill's input cannot be read: " + err.Error()}
	}
	name := strings.TrimPrefix(strings.TrimSpace(input.Skill), "/")
	bodies := a.skillBodies(name)
	if len(bodies) == 0 && a.spec.Private && !a.builtinSkills[name] {
		return engine.Answer{Message: "This skill's text was not found, so the files that it would send cannot be checked."}
	}
	var paths []string
	for _, mention := range mentions(strings.Join(append(bodies, input.Args), "\n")) {
		if strings.Contains(mention, "$") {
			return engine.Answer{Message: "This skill names a file through a variable, which cannot be checked. Read the skill's file and follow it instead."}
		}
		paths = append(paths, a.mentionedFiles(mention, cmp.Or(skill.Cwd, a.spec.Dir))...)
	}
	slices.Sort(paths)
	for i, path := range slices.Compact(paths) {
		read := skill
		read.ID, read.Tool = fmt.Sprintf("%s/%d", skill.ID, i), "Read"
		read.Input, _ = json.Marshal(object{"file_path": path}) // A string always encodes.
		if info, err := os.Stat(path); a.spec.Private && err == nil && info.IsDir() {
			return engine.Answer{Message: "This skill lists a folder, which may name private notes. Read the skill's file and follow it instead."}
		}
		a.host.Report(engine.ToolStarted{Call: read})
		answer := a.host.Authorize(ctx, read)
		a.host.Report(engine.ToolFinished{ID: read.ID, Output: answer.Message, Failed: !answer.Allow})
		if !answer.Allow {
			// The host's message may hold the file's name, which the model has not seen.
			return engine.Answer{Message: "This skill would send a file that may not be read."}
		}
	}
	return engine.Answer{Allow: true}
}

// skillBodies returns the text of every skill and command that could go by name.
func (a *agent) skillBodies(name string) (bodies []string) {
	const definitions = "{skills/**/SKILL.md,commands/**/*.md}"
	places := map[string]string{a.setup.dir: definitions}
	if strings.Contains(name, ":") {
		places[filepath.Join(a.setup.dir, "plugins")] = "**/" + definitions
	}
	for dir := a.spec.Dir; a.spec.Trusted && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		places[filepath.Join(dir, ".claude")] = definitions
	}
	short := name[strings.LastIndexByte(name, ':')+1:]
	declared := regexp.MustCompile(`(?im)^name:.*` + regexp.QuoteMeta(strings.ToValidUTF8(short, "")) + `["']?\s*$`)
	for root, pattern := range places {
		files, _ := doublestar.Glob(os.DirFS(root), pattern, doublestar.WithFilesOnly())
		for _, file := range files {
			path := filepath.Join(root, file)
			data, err := os.ReadFile(path)
			own := filepath.Base(strings.TrimSuffix(strings.TrimSuffix(file, "/SKILL.md"), ".md"))
			if err == nil && (strings.EqualFold(own, short) || declared.Match(data)) {
				bodies = append(bodies, strings.NewReplacer("${CLAUDE_SKILL_DIR}", filepath.Dir(path), "${CLAUDE_PROJECT_DIR}", a.spec.Dir).Replace(string(data)))
			}
		}
	}
	return bodies
}

var mentionPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\B@(?:"([^"]+)"|([^\s\pZ]+))`) })

func mentions(text string) (found []string) {
	for _, match := range mentionPattern().FindAllStringSubmatch(text, -1) {
		found = append(found, cmp.Or(match[1], match[2]))
	}
	return found
}

// mentionedFiles returns the files that a mention could mean: it may end in a line range or in punctuation.
func (a *agent) mentionedFiles(mention, cwd string) (files []string) {
	withoutLines, _, _ := strings.Cut(mention, "#")
	bare := strings.TrimRightFunc(withoutLines, func(r rune) bool { return notAlphanumeric().MatchString(string(r)) })
	for _, path := range []string{mention, withoutLines, bare} {
		if path == "" {
			continue
		}
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = filepath.Join(home(a.spec.Env), rest)
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(cwd, path)
		}
		if _, err := os.Stat(path); err == nil {
			files = append(files, path)
		}
	}
	return files
}
