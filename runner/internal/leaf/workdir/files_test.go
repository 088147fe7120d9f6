package workdir

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestAListingFindsWhatWasWritten(t *testing.T) {
	dir, past := t.TempDir(), time.Now().Add(-time.Hour)
	writeInThePast := func(name, text string) string {
		path := write(t, dir, name, text)
		check(t, os.Chtimes(path, past, past))
		return path
	}
	for _, name := range []string{"untouched", "same size", "same time"} {
		writeInThePast(name, "a")
	}
	removed := writeInThePast("removed", "a")
	before := List(dir, filepath.Join(dir, "absent"))

	want := []string{write(t, dir, "build/new.zip", ""), write(t, dir, "same size", "b"), writeInThePast("same time", "ab")}
	write(t, dir, ".git/index", "")
	write(t, dir, Name+"/lock", "")
	check(t, errors.Join(os.Remove(removed), os.Symlink("untouched", filepath.Join(dir, "link"))))
	after := List(dir)
	if got := after.WrittenSince(before); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if !before.Has(removed) || after.Has(removed) {
		t.Error("only the earlier listing has the removed file")
	}
}

func TestUndoPutsFilesBack(t *testing.T) {
	dir := t.TempDir()
	replaced, deleted := write(t, dir, "replaced", "original"), write(t, dir, "deleted", "original")
	added, folder := filepath.Join(dir, "new/added"), filepath.Dir(write(t, dir, "folder/file", ""))
	check(t, os.Chmod(deleted, 0o700))

	var undo Undo
	check(t, undo.Write(replaced, []byte("first"), 0o644))
	check(t, undo.Write(replaced, []byte("second"), 0o644))
	check(t, undo.Write(added, nil, 0o644))
	check(t, undo.Keep(deleted))
	check(t, os.Remove(deleted))
	undo.Remove(folder)
	if text, _ := os.ReadFile(replaced); string(text) != "second" || !exists(added) || !exists(folder) {
		t.Fatal("the changes were not made, or were undone too soon")
	}

	check(t, undo.Run())
	for _, path := range []string{replaced, deleted} {
		if text, err := os.ReadFile(path); err != nil || string(text) != "original" {
			t.Errorf("%s holds %q, %v", path, text, err)
		}
	}
	if info, err := os.Stat(deleted); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the deleted file came back as %v, %v", info, err)
	}
	if exists(added) || exists(folder) {
		t.Error("what was added is still there")
	}
}

func TestUndoDoesNotWriteAnUnchangedFile(t *testing.T) {
	dir, past := t.TempDir(), time.Now().Add(-time.Hour)
	path := write(t, dir, "kept", "a")
	check(t, os.Chtimes(path, past, past))
	before := List(dir)
	var undo Undo
	check(t, undo.Keep(path))
	check(t, undo.Run())
	if written := List(dir).WrittenSince(before); len(written) > 0 {
		t.Errorf("wrote %v", written)
	}
}

func TestUndoGoesOnAfterAFailureAndRunsOnce(t *testing.T) {
	var undo Undo
	var ran []int
	failure := errors.New("failed")
	for i, err := range []error{nil, failure, nil} {
		undo.Add(func() error {
			ran = append(ran, i)
			return err
		})
	}
	if err := undo.Run(); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	check(t, undo.Run())
	if !slices.Equal(ran, []int{2, 1, 0}) {
		t.Errorf("ran %v", ran)
	}
}
