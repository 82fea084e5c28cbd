package history

import (
	"bytes"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"chaperone/server/internal/vault/disk"
	"chaperone/server/internal/vault/memory"
	"chaperone/server/internal/vault/note"
)

// Marks is what is known to be private outside git.
type Marks struct {
	// Path judges an absolute path, at which there may be nothing now.
	Path func(path string) bool
	// Text judges the text of a note. Its answers are kept while Tags stays the same.
	Text func(data []byte) bool
	Tags []string
	// Known reports whether a private note has had this text.
	Known func(text memory.Hash) bool
}

// Files maps each path that git knows to whether git could show something private under it. Those are the paths in the
// index and the checked-out commit and, with past set, in any commit or stash. Cache is a folder for what need not
// be read twice, or "".
func (r *Repo) Files(marks Marks, past bool, cache string) (map[string]bool, error) {
	index, err := r.Index()
	if err != nil {
		return nil, err
	}
	kept := loadLog(cache, r.Top)
	defer kept.save()
	files := &log{Versions: map[string][]string{}}
	if past {
		if err := kept.update(r); err != nil {
			return nil, err
		}
		files.Renames = kept.Renames
		for path, ids := range kept.Versions {
			files.Versions[path] = slices.Clip(ids)
		}
	}
	// This fails in a repository with no commit, where the index is all there is.
	staged, _ := r.run("", "diff-index", "--cached", "--raw", "--no-abbrev", "-z", "--no-renames", "HEAD", "--")
	files.addRaw(string(staged))
	for path, id := range index {
		files.Versions[path] = append(files.Versions[path], id)
	}

	private, gone, unread := map[string]bool{}, map[string]bool{}, map[string][]string{}
	for path, ids := range files.Versions {
		absolute := filepath.Join(r.Top, path)
		if private[path] = marks.Path(absolute) || slices.ContainsFunc(ids, marks.knows); private[path] {
			continue
		}
		_, err := os.Lstat(absolute)
		switch gone[path] = disk.Missing(err); {
		case !note.Is(path):
		case gone[path]:
			unread[path] = ids
		case ids[0] != index[path]:
			unread[path] = ids[:1] // The disk has the last word on a note, unless another branch has a later one.
		}
	}
	if err := kept.read(r, marks, unread); err != nil {
		return nil, err
	}
	for path, ids := range unread {
		private[path] = slices.ContainsFunc(ids, func(id string) bool { return kept.Marked[id] })
	}
	files.spread(private, gone)
	return private, nil
}

func (m Marks) knows(id string) bool {
	var hash memory.Hash
	_, err := hex.Decode(hash[:], []byte(id[:min(len(id), 2*len(hash))]))
	return err == nil && m.Known(hash)
}

// read fills in Marked for the blobs of these paths.
func (l *log) read(r *Repo, marks Marks, blobs map[string][]string) error {
	if l.Marked == nil || !slices.Equal(l.Tags, marks.Tags) {
		l.Marked, l.Tags = map[string]bool{}, marks.Tags
	}
	var ids []string
	for _, versions := range blobs {
		for _, id := range versions {
			if _, known := l.Marked[id]; !known {
				ids = append(ids, id)
			}
		}
	}
	for batch := range slices.Chunk(ids, 2000) {
		texts, err := r.run(strings.Join(batch, "\n")+"\n", "cat-file", "--batch=%(objectsize)")
		if err != nil {
			return err
		}
		for _, id := range batch {
			head, rest, _ := bytes.Cut(texts, []byte("\n"))
			texts = rest
			// A text that a partial clone never fetched has no size, and is not on this disk to be shown.
			if size, err := strconv.Atoi(string(head)); err == nil && size < len(rest) {
				l.Marked[id], l.changed, texts = marks.Text(rest[:size]), true, rest[size+1:]
			}
		}
	}
	return nil
}

// spread adds a private file's earlier names, and the later names and copies of it that are gone from the disk.
func (l *log) spread(private, gone map[string]bool) {
	for more := true; more; {
		more = false
		mark := func(path string) { more, private[path] = more || !private[path], true }
		for _, rename := range l.Renames {
			if from, to := rename[0], rename[1]; private[to] {
				mark(from)
			} else if private[from] && gone[to] {
				mark(to)
			}
		}
		texts := map[string]bool{}
		for path, ids := range l.Versions {
			if private[path] {
				for _, id := range ids {
					texts[id] = id != emptyBlob
				}
			}
		}
		for path, isGone := range gone {
			if isGone && slices.ContainsFunc(l.Versions[path], func(id string) bool { return texts[id] }) {
				mark(path)
			}
		}
	}
}
