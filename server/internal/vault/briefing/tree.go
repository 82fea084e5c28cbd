package briefing

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"chaperone/server/internal/vault"
	"chaperone/server/internal/vault/ignore"
)

const (
	maxTreeBytes = 16 << 10
	// maxTreeFiles keeps one folder of daily notes from crowding out all the others.
	maxTreeFiles = 40
	treeIsCut    = "[The tree is cut to fit. Use the glob tool for the rest.]\n"
)

type treeLine struct {
	text  string
	depth int
	isDir bool
	order int
}

// tree draws what a folder holds, down to depth (0 for all). When that is too much, the deepest levels go first.
func (s Source) tree(top vault.Node, depth int) string {
	var lines []treeLine
	files := map[string]int{}
	hidden := func(node vault.Node) bool { return !s.listable(node) }
	for node := range top.Walk(vault.WalkOptions{Depth: depth, SkipHidden: true, SkipPrivate: true, Ignore: ignore.Search, Prune: hidden}) {
		name := oneLine(node.Name())
		if node.IsDir() {
			name += "/"
		} else {
			dir := filepath.Dir(node.Path)
			if files[dir] > maxTreeFiles || hidden(node) {
				continue
			}
			if files[dir]++; files[dir] > maxTreeFiles {
				name = "… more files"
			}
		}
		level := strings.Count(node.Path[len(top.Path)+1:], string(filepath.Separator))
		lines = append(lines, treeLine{strings.Repeat("  ", level) + name + "\n", level, node.IsDir(), len(lines)})
	}

	rank := func(line treeLine) int {
		if line.isDir {
			return 2 * line.depth
		}
		return 2*line.depth + 1
	}
	slices.SortStableFunc(lines, func(a, b treeLine) int { return cmp.Compare(rank(a), rank(b)) })
	var out strings.Builder
	room, ending := maxTreeBytes-len(treeIsCut), ""
	for i, line := range lines {
		if room -= len(line.text); room < 0 {
			lines, ending = lines[:i], treeIsCut
			break
		}
	}
	slices.SortFunc(lines, func(a, b treeLine) int { return cmp.Compare(a.order, b.order) })
	for _, line := range lines {
		out.WriteString(line.text)
	}
	return out.String() + ending
}

// listable reports whether the model may learn a node's name.
func (s Source) listable(node vault.Node) bool {
	target, err := node.Follow()
	return err == nil && target.Marks().Private == "" &&
		(s.Readable == nil || s.Readable(node.Path) && (target.Path == node.Path || s.Readable(target.Path)))
}

// oneLine keeps a name with a line break in it from passing for two.
func oneLine(name string) string {
	if strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}
