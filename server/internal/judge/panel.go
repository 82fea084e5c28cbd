package judge

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"chaperone/permissions"
	"chaperone/server/internal/settings"
	"chaperone/server/internal/vault"
	"chaperone/server/internal/vault/memory"
)

// A Panel holds the judges of one process. A path is judged by each vault that it lies in, so they ask one another.
// It is safe for concurrent use.
type Panel struct {
	store   *settings.Store
	shelf   *memory.Shelf
	masking Masking

	mu     sync.Mutex
	judges map[string]*Judge
	// open are the top folders of the vaults that the user works in, and not only has a call reach into.
	open map[string]bool
}

// NewPanel returns a panel that reads nothing yet. Masking is nil if commands run with no mask.
func NewPanel(store *settings.Store, masking Masking) *Panel {
	shelf := memory.NewShelf(filepath.Join(store.Dirs().Data, "private"))
	return &Panel{store: store, shelf: shelf, masking: masking, judges: map[string]*Judge{}, open: map[string]bool{}}
}

// GitCache is the folder that holds what has been read of repositories' histories.
func (p *Panel) GitCache() string { return filepath.Join(p.store.Dirs().Data, "git") }

// Of returns the judge of a vault's folder. Its vault is v, unless the panel had one for that folder.
func (p *Panel) Of(v *vault.Vault) *Judge {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.judges[v.Root()] == nil {
		v.RememberIn(p.shelf, p.GitCache())
		p.judges[v.Root()] = &Judge{panel: p, store: p.store, vault: v}
	}
	return p.judges[v.Root()]
}

// Open is Of for a vault that the user works in. It is watched until Close, and masked for the commands of every other.
func (p *Panel) Open(v *vault.Vault) *Judge {
	j := p.Of(v)
	j.vault.Watch()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open[v.Root()] = true
	return j
}

// Close ends the watching.
func (p *Panel) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, j := range p.judges {
		j.vault.Close()
	}
}

func (p *Panel) openRoots() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Sorted(maps.Keys(p.open))
}

// at returns the settings of the vault in a folder, as they are now.
func (p *Panel) at(root string) (*Snapshot, error) {
	v, err := vault.Open(root)
	if err != nil {
		return nil, err
	}
	return p.Of(v).alone()
}

// neighbours takes a folder for a vault if it is open, has a list, has had private notes, or has settings.
func (p *Panel) neighbours(global *settings.Settings) vault.Neighbours {
	known := sync.OnceValues(func() ([]string, error) {
		books, err := p.shelf.Books()
		if err != nil {
			return nil, err
		}
		roots := slices.AppendSeq(p.openRoots(), maps.Keys(books.ByRoot))
		for key := range global.Vaults {
			roots = append(roots, p.store.Dirs().Expand(key))
		}
		return roots, nil
	})
	return func(dir string) (*vault.View, error) {
		roots, err := known()
		if err != nil {
			return nil, err
		}
		if !slices.Contains(roots, dir) {
			if _, err := os.Lstat(filepath.Join(dir, settings.VaultFileName)); err != nil {
				return nil, nil //nolint:nilerr // It is no vault.
			}
		}
		// A link is judged again where it leads.
		if resolved, err := vault.Resolve(dir); err != nil || resolved != dir {
			return nil, err
		}
		other, err := p.at(dir)
		if errors.Is(err, os.ErrNotExist) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		return other.View, nil
	}
}

func (s *Snapshot) other(root string) (*Snapshot, error) {
	if known, ok := s.others.Load(root); ok {
		return known.(*Snapshot), nil
	}
	other, err := s.judge.panel.at(root)
	if err == nil {
		s.others.Store(root, other)
	}
	return other, err
}

// anyPolicy reports whether hides holds for this vault's policy, or for that of another in which a path lies.
func (s *Snapshot) anyPolicy(path string, hides func(*permissions.Policy) bool) bool {
	return hides(s.Policy) || slices.ContainsFunc(s.View.VaultsAround(filepath.Dir(path)), func(root string) bool {
		other, err := s.other(root)
		return err != nil || hides(other.Policy)
	})
}

// touching notes the folders in which a decision looks at anything, and those that it walks.
type touching struct {
	*vault.View
	paths  map[string]bool
	walked []string
}

func (t *touching) Stat(path string) (permissions.File, error) {
	file, err := t.View.Stat(path)
	if err == nil && file.Dir {
		t.paths[file.Path] = true
	} else if err == nil {
		t.paths[filepath.Dir(file.Path)] = true
	}
	return file, err
}

func (t *touching) Walk(walk permissions.Walk, visit func(permissions.Entry) bool) error {
	if walk.Depth != 1 {
		t.walked = append(t.walked, filepath.Clean(walk.Dir))
	}
	return t.View.Walk(walk, visit)
}

// heedOtherVaults puts a call to the restricting rules of each other vault that it reaches into. The strictest wins.
func (s *Snapshot) heedOtherVaults(call permissions.Call, situation permissions.Situation, files *touching, decision permissions.Decision) permissions.Decision {
	if decision.Verdict == permissions.Deny {
		return decision
	}
	var roots []string
	for dir := range files.paths {
		roots = append(roots, s.View.VaultsAround(dir)...)
	}
	// A folder that is read whole may hold a vault.
	for _, root := range append(s.judge.panel.openRoots(), s.View.VaultsMet()...) {
		if root != s.View.Root() && slices.ContainsFunc(slices.Concat(files.walked, decision.Effects.Reads, decision.Effects.Deletes), func(dir string) bool { return holds(dir, root) }) {
			roots = append(roots, root)
		}
	}
	if slices.Sort(roots); call.Cwd == "" {
		call.Cwd = s.View.Root()
	}
	// In Full access only marks and restricting rules stand in the way.
	situation.Mode, situation.Plan, situation.Files = permissions.Full, false, s.View
	for _, root := range slices.Compact(roots) {
		other, err := s.other(root)
		if err != nil {
			return permissions.Decision{Reason: "The call reaches into another vault, whose settings cannot be read: " + err.Error(), Instead: "Tell the user."}
		}
		theirs := other.guardNames(call, situation, other.Policy.Decide(call, situation))
		decision.Effects.Withheld = append(decision.Effects.Withheld, theirs.Effects.Withheld...)
		if theirs.Verdict == permissions.Deny || theirs.Verdict == permissions.Ask && theirs.Rule != nil {
			theirs.Effects, theirs.Grants = decision.Effects, nil
			if decision = theirs; theirs.Verdict == permissions.Deny {
				break
			}
		}
	}
	return decision
}

func holds(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// related returns this vault and those that it lies in or holds.
func (s *Snapshot) related(ctx context.Context) ([]string, error) {
	index, err := s.View.Index(ctx, nil)
	if err != nil {
		return nil, err
	}
	return slices.Concat([]string{s.View.Root()}, s.View.VaultsAround(s.View.Root()), index.Vaults), nil
}

// HasPrivate reports whether anything in the vault is private, by its own marks or by those of a vault around or in it.
func (s *Snapshot) HasPrivate(ctx context.Context) (bool, error) {
	roots, err := s.related(ctx)
	if err != nil {
		return true, err
	}
	for _, root := range roots {
		other, err := s.other(root)
		if err != nil {
			return true, err
		}
		index, err := other.View.Index(ctx, nil)
		if err != nil {
			return true, err
		}
		if index.Private.Holds(s.View.Root()) || slices.ContainsFunc(slices.Concat(index.Private.Folders, index.Private.Files), func(path string) bool {
			return root == s.View.Root() || s.View.Holds(path)
		}) {
			return true, nil
		}
	}
	return false, nil
}
