package shell

import (
	"path"
	"slices"
	"strings"

	"chaperone/permissions/internal/paths"
)

// A pathspec is git's choice of files.
type pathspec struct {
	roots []Word
	// include and exclude are patterns over paths from the current folder.
	include, exclude []string
	// revisions is set when the command looks at commits.
	revisions bool
	// inCommit is set for a path in the form "commit:path", to which no other pathspec applies.
	inCommit bool
	blobs    []Word
}

func (g *gitCall) pathspec(args []Operand) (spec pathspec) {
	for _, arg := range args {
		text := arg.Text
		exists, _ := g.stat(arg.Word)
		_, literal := paths.Literal(text)
		switch rest := strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(text, ":!"), ":^"), ":(exclude)"); {
		case arg.Unknown && (arg.literal || arg.found != nil || g.entry.is("paths") || strings.Contains(text, ":")):
			spec.roots = append(spec.roots, arg.Word)
		case arg.Unknown:
			spec.revisions = true
		case rest != text:
			spec.exclude = append(spec.exclude, path.Clean(rest))
		case strings.HasPrefix(text, ":(") || strings.HasPrefix(text, ":/"):
			spec.roots = append(spec.roots, Word{Text: g.top, Unknown: g.top == ""})
		case !exists && !arg.literal && strings.Contains(text, ":") && !strings.Contains(text, "@{") || strings.Contains(text, "}:"):
			_, file, _ := strings.Cut(text[strings.LastIndexByte(text, '}')+1:], ":")
			if len(file) > 1 && file[1] == ':' && text[0] == ':' {
				file = file[2:] // ":2:note.md" is a stage of the index.
			}
			if !strings.HasPrefix(file, "./") && !strings.HasPrefix(file, "../") {
				file = paths.Join(g.top, file)
			}
			spec.blobs = append(spec.blobs, Word{Text: file, Glob: text, Unknown: g.top == ""})
		case !exists && !literal:
			spec.include = append(spec.include, path.Clean(text))
		case exists || arg.literal || g.entry.is("paths"):
			spec.roots = append(spec.roots, arg.Word)
		default:
			spec.revisions = true
		}
	}
	return spec
}

// reach records op on all that a pathspec covers: the working files that git does not ignore, and those that it tracks.
func (g *gitCall) reach(op Op, spec pathspec) []Access {
	first := len(g.Files)
	walk := func(root Word, include []string) *Walk {
		w := &Walk{SkipIgnored: !g.has("no-ignore") && (!g.has("untracked") || g.has("ignores")), History: spec.revisions || g.entry.is("history"), Picks: len(include) > 0}
		if w.ByGit, w.Filtered = true, !spec.inCommit && g.filtered(); g.repo {
			w.Repo, w.Untracked = g.top, g.entry.is("untracked")
		}
		from, inside := paths.Rel(g.folder(Word{Text: "."}), g.folder(root))
		w.keep = func(rel string, _ bool) bool {
			rel = path.Join(from, rel)
			excludes := func(glob string) bool { matched, _ := match(glob, rel); return matched || paths.Within(glob, rel) }
			includes := func(glob string) bool { return mayMatch(glob, rel) || mayMatch(glob+"/*", rel) }
			return !inside || !slices.ContainsFunc(spec.exclude, excludes) && (include == nil || slices.ContainsFunc(include, includes))
		}
		return w
	}
	for _, root := range spec.roots {
		g.touch(op, root, walk(root, nil))
	}
	if len(spec.roots) == 0 || len(spec.include) > 0 {
		root := Word{Text: g.top, Glob: "the repository", Unknown: g.top == ""}
		if slices.ContainsFunc(spec.include, func(glob string) bool { return strings.HasPrefix(glob, "..") || path.IsAbs(glob) }) {
			spec.include = nil
		} else if g.entry.is("here") || len(spec.include) > 0 {
			root = Word{Text: "."}
		}
		w := walk(root, spec.include)
		w.Some = true
		g.touch(op, root, w)
	}
	return g.Files[first:]
}
