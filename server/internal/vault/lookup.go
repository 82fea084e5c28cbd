package vault

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sahilm/fuzzy"

	"chaperone/server/internal/vault/ignore"
	"chaperone/server/internal/vault/note"
)

// A place is a folder in which a person looks for files.
type place struct {
	Node
	// prefix is the folded path from the vault, with a slash at the end unless it is the vault.
	prefix string
	// held holds the items that Node had when it was listed.
	held    []*item
	ignored ignore.Stack
}

// places returns the vault's folders but for hidden ones and those for which skip is true.
func (w *View) places(sources ignore.Sources, skip func(parent *place, dir Node) bool) []*place {
	var places []*place
	var visit func(dir Node, prefix string, ignored ignore.Stack)
	visit = func(dir Node, prefix string, ignored ignore.Stack) {
		p := &place{Node: dir, prefix: prefix, held: dir.items()}
		p.ignored = ignored.Enter(dir.Path, func(name string) bool { return lookUp(p.held, name) != nil })
		places = append(places, p)
		for _, it := range p.held {
			if it.kind == kindDir && it.name[0] != '.' {
				if child := dir.child(it); !skip(p, child) {
					visit(child, prefix+it.folded+"/", p.ignored)
				}
			}
		}
	}
	visit(w.top(), "", ignore.Above(w.root, sources))
	return places
}

// Link returns the file or folder that a link leads to, as Obsidian would choose it. The link is a path,
// or a note's name with or without its folders and ".md"; "#Heading", "|caption" and ":line" are dropped.
// From is the note that holds the link, or "". The path is in the vault, but may be private or a symlink.
func (w *View) Link(link, from string) (string, bool) {
	link = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(link), "[["), "]]")
	target, _ := note.SplitLink(link)
	if file, line, ok := strings.Cut(target, ":"); ok && strings.Trim(line, "0123456789:-") == "" {
		target = file
	}
	if rel, ok := w.Rel(filepath.Clean(target)); ok {
		target = rel
	}
	if target == "" {
		return "", false
	}
	near := w.root
	if from != "" {
		near = filepath.Dir(from)
	}
	var folder string
	for _, dir := range []string{near, w.root} {
		for _, name := range []string{target + ".md", target} {
			if path := filepath.Join(dir, name); w.holds(w.root, path) {
				if node, err := w.Find(path); err == nil && node.IsDir() {
					folder = cmp.Or(folder, path)
				} else if err == nil && node.Exists() {
					return path, true
				}
			}
		}
	}
	found := cmp.Or(w.byName(note.Fold(strings.TrimPrefix(filepath.ToSlash(target), "/"))), folder)
	return found, found != ""
}

// byName returns the shortest path that ends in these folded names.
func (w *View) byName(target string) string {
	dir, name := path.Split(target)
	withExtension := name + ".md"
	var best string
	for _, p := range w.places(ignore.None, func(_ *place, dir Node) bool { return dir.name == "node_modules" }) {
		if !strings.HasSuffix("/"+p.prefix, "/"+dir) {
			continue
		}
		for _, it := range p.held {
			if it.kind != kindDir && (it.folded == name || it.folded == withExtension) {
				if path := join(p.Path, it.name); best == "" || len(path) < len(best) {
					best = path
				}
			}
		}
	}
	return best
}

// How well a path answers a query, best first.
const (
	nameIs = iota
	nameStarts
	nameHolds
	pathHolds
	lettersInName
	lettersInPath
	noMatch
)

type candidate struct {
	in *place
	it *item
}

// Mentions returns up to limit files and folders for a query typed after "@", best first.
// Private, hidden and ignored ones are left out.
func (w *View) Mentions(query string, limit int) []string {
	query = note.Fold(strings.TrimSpace(filepath.ToSlash(query)))
	words, letters := strings.Fields(query), strings.ReplaceAll(query, " ", "")
	// Within a rank the shortest paths come first. Filing them by length saves a sort.
	const longest = 255
	var ranks [noMatch][longest + 1][]candidate
	for _, p := range w.places(ignore.Search, func(parent *place, dir Node) bool {
		return dir.named.Private != "" || parent.ignored.Ignores(dir.Path, true)
	}) {
		left := afterLetters(p.prefix, letters)
		for _, it := range p.held {
			if it.name[0] == '.' && !strings.HasPrefix(query[strings.LastIndexByte(query, '/')+1:], ".") || it.name == ".git" {
				continue
			}
			if rank := rank(p.prefix, it.folded, query, words, letters, left); rank != noMatch {
				filed := &ranks[rank][min(len(p.prefix)+len(it.name), longest)]
				*filed = append(*filed, candidate{p, it})
			}
		}
	}
	var found []string
	for rank := range ranks {
		if len(found) >= limit {
			break
		}
		candidates := slices.Concat(ranks[rank][:]...)
		if rank >= lettersInName {
			sortByFuzzyScore(candidates, letters)
		}
		for _, c := range candidates {
			if len(found) >= limit {
				break
			}
			node := c.in.child(c.it)
			if target, err := node.Follow(); err == nil && target.Marks().Private == "" && !c.in.ignored.Ignores(node.Path, node.IsDir()) {
				found = append(found, node.Path)
			}
		}
	}
	return found
}

// rank judges one name. Left is what remains of letters after those that its folder supplies.
func rank(prefix, name, query string, words []string, letters, left string) int {
	inPath := afterLetters(name, left) == ""
	switch {
	case inPath && strings.TrimSuffix(name, path.Ext(name)) == query:
		return nameIs
	case inPath && strings.HasPrefix(name, query):
		return nameStarts
	case inPath && strings.Contains(name, query):
		return nameHolds
	case (inPath || len(words) > 1) && !slices.ContainsFunc(words, func(word string) bool { return !pathHas(prefix, name, word) }):
		return pathHolds
	case inPath && afterLetters(name, letters) == "":
		return lettersInName
	case inPath:
		return lettersInPath
	}
	return noMatch
}

// pathHas is strings.Contains(prefix+name, word), with no string built.
func pathHas(prefix, name, word string) bool {
	cut := strings.LastIndexByte(word, '/') + 1
	return strings.Contains(name, word) || strings.Contains(prefix, word) ||
		cut > 0 && strings.HasSuffix(prefix, word[:cut]) && strings.HasPrefix(name, word[cut:])
}

// afterLetters returns what remains of letters once those that text has, in order, are taken off the front.
func afterLetters(text, letters string) string {
	for i := 0; i < len(text) && letters != ""; i++ {
		if text[i] == letters[0] {
			letters = letters[1:]
		}
	}
	return letters
}

// sortByFuzzyScore reorders the first few hundred candidates. Scoring them all would take too long for a keystroke.
func sortByFuzzyScore(candidates []candidate, letters string) {
	const scored = 500
	head := candidates[:min(len(candidates), scored)]
	paths := make([]string, len(head))
	for i, c := range head {
		paths[i] = c.in.prefix + c.it.folded
	}
	order := map[*item]int{}
	for i, match := range fuzzy.Find(letters, paths) {
		order[head[match.Index].it] = i - scored
	}
	slices.SortStableFunc(head, func(a, b candidate) int { return cmp.Compare(order[a.it], order[b.it]) })
}
