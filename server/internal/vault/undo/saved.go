package undo

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// A saver keeps what one undo removes or overwrites, in a new folder that is laid out like the vault.
type saver struct {
	root, vault string
	dir         string
	// unflushed are the saved files that a power cut could still take.
	unflushed []string
}

// saveAll saves all that the plan would lose. If some of it cannot be, it stops those jobs and reports false.
func (p *plan) saveAll(to *saver) bool {
	all := true
	for _, s := range p.steps() {
		if err := p.save(s, to); err != nil {
			s.job.fail("what it would replace could not be saved: " + err.Error())
			all = false
		}
	}
	if err := flush(to.unflushed...); err != nil {
		for _, j := range p.jobs {
			j.fail("what it would replace could not be saved: " + err.Error())
		}
	}
	to.unflushed = nil
	return all
}

func (p *plan) save(s *step, to *saver) error {
	once := func(key string, save func() (string, error)) error {
		if s.saved[key] != "" {
			return nil
		}
		path, err := save()
		if err == nil && path != "" {
			s.saved[key], s.Saved = path, append(s.Saved, path)
		}
		return err
	}
	var err error
	if (s.removes || s.rewrites) && s.now.Kind != folder {
		err = once("now", func() (string, error) { return to.saveFile(s.at, s.now) })
	}
	if s.replaces() {
		err = errors.Join(err, once("obstacle", func() (string, error) { return to.saveFile(s.home(), s.obstacle) }))
	}
	for i, version := range s.Between {
		err = errors.Join(err, once(fmt.Sprint(i), func() (string, error) { return p.saveCopy(s.row(), version, to) }))
	}
	return err
}

// salvage saves the earlier text of the changes that could not be undone, since a chat's copies go with the chat.
func (p *plan) salvage(to *saver) {
	for _, j := range p.jobs {
		for _, s := range j.steps {
			if j.result.Outcome != Failed || j.refused || s.Salvaged {
				continue
			}
			s.Salvaged = true
			for _, version := range append([]state{s.Before}, s.Between...) {
				if path, err := p.saveCopy(cmp.Or(s.Home, s.At), version, to); err != nil {
					s.Salvaged = false
				} else if path != "" {
					s.Saved = append(s.Saved, path)
				}
			}
		}
	}
}

// saveCopy saves an earlier version of a file. It returns "" for one that has no copy, or no longer has one.
func (p *plan) saveCopy(path string, version state, to *saver) (string, error) {
	if data, gone := p.copies.read(version.Content); version.hasCopy() && gone == nil {
		return to.write(path, bytes.NewReader(data), version.Size)
	}
	return "", nil
}

func (v *saver) saveFile(path string, now state) (string, error) {
	switch now.Kind {
	case link:
		return v.write(path+".link.txt", strings.NewReader(string(now.Content)), 0)
	case other:
		return "", errors.New(now.NoCopy)
	}
	from, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer from.Close()
	return v.write(path, from, now.Size)
}

// write stores one version of the file at path, and returns where.
func (v *saver) write(path string, from io.Reader, size int64) (_ string, err error) {
	if err := makeRoom(v.root, size); err != nil {
		return "", err
	}
	name := filepath.Base(path)
	if within(v.vault, path) {
		name = path[len(v.vault):]
	}
	// A second version of one file goes into a folder of its own.
	if v.dir == "" || !v.isFree(name) {
		if v.dir, err = os.MkdirTemp(v.root, time.Now().Format("2006-01-02-150405-")); err != nil {
			return "", err
		}
	}
	target := filepath.Join(v.dir, name)
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return "", err
	}
	if err := writeNew(target, from, 0o600); err != nil {
		return "", err
	}
	v.unflushed = append(v.unflushed, target)
	return target, nil
}

func (v *saver) isFree(name string) bool {
	_, err := os.Lstat(filepath.Join(v.dir, name))
	return errors.Is(err, os.ErrNotExist)
}

// writeNew makes a file where there is none. If it fails, it leaves no part of one.
func writeNew(path string, from io.Reader, mode os.FileMode) error {
	to, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	if err = errors.Join(err, to.Chmod(mode), to.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// flush has files on the disk before it returns. Many at once share the wait.
func flush(paths ...string) error {
	var group errgroup.Group
	group.SetLimit(64)
	for _, path := range paths {
		group.Go(func() error {
			file, err := os.OpenFile(path, os.O_WRONLY, 0)
			if err != nil {
				return err
			}
			return errors.Join(file.Sync(), file.Close())
		})
	}
	return group.Wait()
}
