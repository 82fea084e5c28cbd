package store

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"chaperone/protocol"
)

func TestAnEventAndItsChangesAreStoredTogetherOrNotAtAll(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	check(t, s.AddSession(sample("a")))
	renamed := sample("a")
	renamed.Title = "New"
	if err := s.AddEvent(&protocol.Event{SessionID: "a"}, UpdateSession(renamed), UpdateSession(sample("gone"))); !errors.Is(err, ErrNotFound) {
		t.Errorf("a change to a missing row gave %v", err)
	}
	if err := s.AddEvent(&protocol.Event{SessionID: "gone"}, UpdateSession(renamed)); err == nil {
		t.Error("a missing session took an event")
	}
	if must(s.LastSeq("a"))(t) != 0 || must(s.Session("a"))(t).Title == "New" {
		t.Error("half of a write was kept")
	}
	check(t, s.AddEvent(&protocol.Event{SessionID: "a"}, UpdateSession(renamed)))
	if must(s.LastSeq("a"))(t) != 1 || must(s.Session("a"))(t).Title != "New" {
		t.Error("half of a write was lost")
	}
}

func TestAStaleRecordDoesNotMoveASessionBack(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	check(t, s.AddSession(sample("a")))
	check(t, s.MoveVault("/notes", "/moved"))
	check(t, s.Apply(UpdateSession(sample("a"))))
	if got := must(s.Session("a"))(t).Vault; got != "/moved" {
		t.Errorf("the session is in %s", got)
	}
}

// Until a new file is in WAL mode, a write has a rollback journal, which a killed process leaves behind.
func TestADatabaseWhoseCreatorWasKilledOpens(t *testing.T) {
	live, left := filepath.Join(t.TempDir(), FileName), t.TempDir()
	db := must(sql.Open("sqlite", "file:"+filepath.ToSlash(live)+"?_pragma=cache_size(1)"))(t)
	defer db.Close()
	tx := must(db.Begin())(t)
	must(tx.Exec("CREATE TABLE half AS SELECT zeroblob(200000)"))(t)
	for _, suffix := range []string{"", "-journal"} {
		check(t, os.WriteFile(filepath.Join(left, FileName+suffix), must(os.ReadFile(live+suffix))(t), 0o600))
	}
	check(t, tx.Rollback())

	s := mustOpen(t, left)
	check(t, s.AddSession(sample("a")))
	if s.SetAside != "" {
		t.Error("it was taken for damaged")
	}
}

func TestDamageThatTheQuickCheckMissesIsSetAsideOnceItIsMet(t *testing.T) {
	dir := t.TempDir()
	first := mustOpen(t, dir)
	check(t, first.AddSession(sample("a")))
	must(first.writer.Exec(`PRAGMA writable_schema = ON;
		UPDATE sqlite_schema SET sql = replace(sql, '(vault, updated)', '(title, updated)') WHERE name = 'sessions_by_vault'`))(t)
	check(t, first.Close())

	second := mustOpen(t, dir)
	for _, err := range []error{second.DeleteSession("a"), second.AddSession(sample("b"))} {
		if err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("a write gave %v", err)
		}
	}
	check(t, second.Close())
	if mustOpen(t, dir).SetAside == "" {
		t.Error("the damaged database was opened again")
	}
}
