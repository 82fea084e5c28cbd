package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A nameFilter is a program's choice of files by name. Where it is in doubt, a file is reached.
type nameFilter struct {
	include, exclude, folders []string
	// folds is set when include may ignore case.
	folds bool
}

func (c *call) names() *nameFilter {
	filter := &nameFilter{folds: c.has("folds")}
	vague := false
	for _, f := range c.Flags {
		text := f.Value.Text
		switch {
		case f.Value.Unknown:
			vague = vague || f.is("include")
		case f.is("include") && c.Name == "rg" && strings.HasPrefix(text, "!"):
			filter.exclude, filter.folders = append(filter.exclude, text[1:]), append(filter.folders, text[1:])
		case f.is("include"):
			// A later --include can bring back what an --exclude left out, and then all that neither names counts too.
			vague = vague || len(filter.exclude) > 0 && c.Name != "rg" && c.Name != "tree"
			filter.include, filter.exclude = append(filter.include, text), nil
			if c.Name == "rg" && !strings.HasPrefix(text, "*.") {
				filter.folders = nil
			}
		}
		if f.is("exclude") && !f.Value.Unknown {
			filter.exclude = append(filter.exclude, text)
		}
		if f.is("exclude-folder") && !f.Value.Unknown {
			filter.folders = append(filter.folders, text)
		}
	}
	if vague {
		filter.include = nil
	}
	if c.Name != "rg" && c.Name != "fd" && c.Name != "fdfind" {
		// Only those two are known to match a pattern with a slash against the path.
		hasSlash := func(glob string) bool { return strings.ContainsAny(strings.TrimSuffix(glob, "/"), "/{") }
		filter.exclude, filter.folders = slices.DeleteFunc(filter.exclude, hasSlash), slices.DeleteFunc(filter.folders, hasSlash)
	} else if roots := c.args(); len(roots) > 1 && (len(roots) > 2 || path.Clean(roots[1].Text) != ".") || c.has("given") && len(roots) > 0 {
		// They match it from the current folder, which is not where this walk starts.
		anchored := func(glob string) bool {
			return strings.Contains(strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(glob, "**/"), "/**"), "/"), "/") || !strings.HasPrefix(glob, "**/") && strings.HasSuffix(glob, "/**")
		}
		filter.exclude, filter.folders = slices.DeleteFunc(filter.exclude, anchored), slices.DeleteFunc(filter.folders, anchored)
		if slices.ContainsFunc(filter.include, anchored) {
			filter.include = nil
		}
	}
	return filter
}

func (f *nameFilter) keep(rel string, dir bool) bool {
	for i := range len(rel) {
		if rel[i] == '/' && slices.ContainsFunc(f.folders, func(glob string) bool { return globNames(strings.TrimSuffix(glob, "/"), rel[:i]) }) {
			return false
		}
	}
	if dir {
		return true
	}
	includes := func(glob string) bool {
		if f.folds {
			return globNames(strings.ToLower(glob), strings.ToLower(rel))
		}
		return globNames(glob, rel) || !doublestar.ValidatePattern(glob) || strings.Contains(glob, "[:")
	}
	return !slices.ContainsFunc(f.exclude, func(glob string) bool { return globNames(glob, rel) }) &&
		(len(f.include) == 0 || slices.ContainsFunc(f.include, includes))
}

// globNames matches a glob against a file's name or, if the glob has a slash, against its path.
func globNames(glob, rel string) bool {
	if !strings.Contains(glob, "/") {
		rel = path.Base(rel)
	}
	if strings.Count(glob, "*")+strings.Count(glob, "{") > 10 {
		return false
	}
	matched, _ := doublestar.Match(strings.TrimPrefix(glob, "/"), rel)
	return matched
}
