package vault_test

import (
	"flag"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"chaperone/server/internal/vault"
	"chaperone/server/internal/vault/briefing"
	"chaperone/server/internal/vault/search"
	"chaperone/server/internal/vault/vaulttest"
)

var notes = flag.Int("notes", 20_000, "the size of the vault in BenchmarkVault")

// BenchmarkVault measures a generated vault. The metric x-rg is our time over ripgrep's, taken in turns.
func BenchmarkVault(b *testing.B) {
	root := vaulttest.New(b, nil)
	if err := vaulttest.Generate(root, *notes); err != nil {
		b.Fatal(err)
	}
	cold := func(b *testing.B) *vault.Vault {
		v, err := vault.Open(root)
		if err != nil {
			b.Fatal(err)
		}
		return v
	}
	view := func(v *vault.Vault) *vault.View { return v.View(vaulttest.GeneratedPrivate(), nil) }
	index := func(b *testing.B, v *vault.Vault) {
		found, err := view(v).Index(b.Context(), nil)
		if err != nil || len(found.Private.Folders) != 1 || len(found.Private.Files) != *notes/20 {
			b.Fatalf("the index is wrong, or failed: %v", err)
		}
	}
	beside := func(b *testing.B, ours func(), args ...string) {
		var theirs time.Duration
		for b.Loop() {
			ours()
			b.StopTimer()
			start := time.Now()
			if _, err := exec.Command("rg", append(args, "--no-config", root)...).Output(); err != nil {
				b.Fatal(err)
			}
			theirs += time.Since(start)
			b.StartTimer()
		}
		b.ReportMetric(float64(b.Elapsed())/float64(theirs), "x-rg")
	}
	warm := cold(b)
	index(b, warm)

	b.Run("ColdIndex", func(b *testing.B) { beside(b, func() { index(b, cold(b)) }, "-l", vaulttest.RareWord) })
	b.Run("WarmIndex", func(b *testing.B) {
		for b.Loop() {
			index(b, warm)
		}
	})
	b.Run("WatchedIndex", func(b *testing.B) {
		watched := cold(b)
		watched.Watch()
		defer watched.Close()
		index(b, watched)
		for b.Loop() {
			index(b, watched)
		}
	})
	for _, test := range [][2]string{
		{"Word", vaulttest.RareWord}, {"AnyCase", "(?i)" + vaulttest.RareWord}, {"Choice", "airship|" + vaulttest.RareWord + "|dirigible"},
		{"Regexp", `\w+ zep+elin$`}, {"NoLiteral", `[v-z][a-f][l-q]{2}[a-z]{4}$`},
	} {
		b.Run("Grep"+test[0], func(b *testing.B) {
			beside(b, func() {
				result, err := search.Searcher{View: view(warm)}.Grep(b.Context(), search.GrepInput{Pattern: test[1], OutputMode: "count", HeadLimit: 1000})
				if err != nil || strings.Count(result.Text, ".md:1") != *notes/1000 {
					b.Fatal(result.Text, err)
				}
			}, "-c", test[1])
		})
	}
	for _, query := range []string{"", "e", "garden rev", "grdnrvw"} {
		b.Run("Mention="+query, func(b *testing.B) {
			for b.Loop() {
				if len(view(warm).Mentions(query, 20)) == 0 {
					b.Fatal("nothing was found")
				}
			}
		})
	}
	b.Run("SessionStart", func(b *testing.B) {
		for b.Loop() {
			if _, err := (briefing.Source{View: view(warm)}).Start(b.Context(), briefing.Options{TreeDepth: -1}, nil); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("Memory", func(b *testing.B) {
		heap := func() float64 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.GC() // The second empties the pools of buffers.
			runtime.ReadMemStats(&stats)
			return float64(stats.HeapAlloc) / (1 << 20)
		}
		var kept float64
		for b.Loop() {
			before, v := heap(), cold(b)
			index(b, v)
			kept = heap() - before
			runtime.KeepAlive(v)
		}
		b.ReportMetric(kept, "MB-kept")
	})
}
