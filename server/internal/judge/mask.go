package judge

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"

	"chaperone/permissions"
	"chaperone/server/internal/vault"
)

// Masking says whether commands can be masked here, and if so whether private names leave listings too.
// It is asked only when a verdict rests on it.
type Masking func() (unlists bool, err error)

// Unmasked returns the snapshot for an agent whose commands run with no mask.
func (s *Snapshot) Unmasked() *Snapshot {
	unmasked := *s
	unmasked.masking = nil
	return &unmasked
}

// Covers surveys what a command here is masked from: this vault, those around and in it, and the others that are open.
func (s *Snapshot) Covers(ctx context.Context) ([]vault.Cover, error) {
	related, err := s.related(ctx)
	if err != nil {
		return nil, err
	}
	var covers []vault.Cover
	for _, root := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(related, s.judge.panel.openRoots())))) {
		switch cover, err := s.coverOf(ctx, root); {
		case err == nil:
			covers = append(covers, cover)
		case errors.Is(err, os.ErrNotExist): // The folder has gone.
		case slices.Contains(related, root):
			return nil, err
		default:
			// A fault in a folder beside this one stops no work here. What is private there is unknown, so all of it is.
			covers = append(covers, vault.CoverAll(root))
		}
	}
	return covers, nil
}

func (s *Snapshot) coverOf(ctx context.Context, root string) (vault.Cover, error) {
	other, err := s.other(root)
	if err != nil {
		return vault.Cover{}, err
	}
	return other.View.Cover(ctx)
}

// DeniesReads reports whether a deny rule is about reading files, so that a search may have to pass over some.
func (s *Snapshot) DeniesReads() bool {
	return slices.ContainsFunc(s.Rules, func(rule permissions.Rule) bool {
		return rule.Verdict == permissions.Deny && strings.HasPrefix(rule.Text, "Read(")
	})
}

// A maskView is the mask as the policy sees it.
type maskView struct {
	masking Masking
	covers  func() ([]vault.Cover, error)
}

func (s *Snapshot) mask() permissions.Mask {
	if s.masking == nil {
		return nil
	}
	return maskView{s.masking, sync.OnceValues(func() ([]vault.Cover, error) { return s.Covers(context.Background()) })}
}

func (m maskView) Unlists() bool {
	unlists, err := m.masking()
	return unlists && err == nil
}

func (m maskView) Covers(path string) bool {
	if _, err := m.masking(); err != nil {
		return false
	}
	covers, _ := m.covers() // After an error nothing is covered.
	return slices.ContainsFunc(covers, func(c vault.Cover) bool { return c.Covers(path) })
}
