package osfile

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"gavel/internal/testutil"
)

func save(dir, name, text string) (path string) {
	path = filepath.Join(dir, name)
	testutil.Check(os.MkdirAll(filepath.Dir(path), 0o777))
	testutil.Check(os.WriteFile(path, []byte(text), 0o666))
	return path
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func mapped(path string) (data []byte, unmap func()) {
	file := testutil.Must(OpenSteady(path))
	data = testutil.Must(Map(file, int(testutil.Must(file.Stat()).Size())))
	return data, func() {
		testutil.Check(Unmap(data))
		testutil.Check(file.Close())
	}
}

func TestAMappedFileIsReplacedAndKeepsItsBytes(t *testing.T) {
	dir := t.TempDir()
	path := save(dir, "weights", "old")
	data, unmap := mapped(path)
	testutil.Check(Rename(save(dir, "draft", "new"), path))
	wantContent(t, path, "new")
	if Evict(data); string(data) != "old" {
		t.Errorf("the mapping holds %q", data)
	}
	unmap()
	if left := testutil.Must(os.ReadDir(dir)); len(left) != 1 {
		t.Errorf("left %v", left)
	}
}

func TestAFolderIsRenamedAndRemovedWhileAFileInItIsMapped(t *testing.T) {
	dir := t.TempDir()
	_, unmap := mapped(save(dir, "encoder/inner/weights", "old"))
	testutil.Check(Rename(filepath.Join(dir, "encoder"), filepath.Join(dir, "old")))
	wantContent(t, filepath.Join(dir, "old/inner/weights"), "old")
	testutil.Check(RemoveAll(filepath.Join(dir, "old")))
	unmap()
	if left := testutil.Must(os.ReadDir(dir)); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestAFileNeverReplacesAFolder(t *testing.T) {
	dir := t.TempDir()
	inner := save(dir, "folder/file", "mine")
	if Rename(save(dir, "draft", "new"), filepath.Dir(inner)) == nil {
		t.Error("there was no error")
	}
	wantContent(t, inner, "mine")
}

func TestALockKeepsOutLockersAndNoReader(t *testing.T) {
	path := save(t.TempDir(), "results", "text")
	first := testutil.Must(OpenFile(path, os.O_RDWR, 0))
	second := testutil.Must(OpenFile(path, os.O_RDWR, 0))
	defer second.Close()
	if !testutil.Must(TryLock(first)) || testutil.Must(TryLock(second)) {
		t.Error("only the first should get the lock")
	}
	wantContent(t, path, "text")
	first.Close()
	if !testutil.Must(TryLock(second)) {
		t.Error("closing did not give the lock up")
	}
}

func TestAnOpenFileIsAppendedToAfterItsRenameAndReadAfterItsRemoval(t *testing.T) {
	path := save(t.TempDir(), "log", "a")
	file := testutil.Must(OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, Private))
	defer file.Close()
	testutil.Check(os.Rename(path, path+".1"))
	testutil.Must(file.WriteString("b"))
	testutil.Check(os.Remove(path + ".1"))
	if got := testutil.Must(io.ReadAll(io.NewSectionReader(file, 0, 9))); string(got) != "ab" {
		t.Errorf("got %q", got)
	}
}

func TestAStampTellsAFileFromItsTwin(t *testing.T) {
	stampOf := func(path string) Stamp {
		file := testutil.Must(OpenSteady(path))
		defer file.Close()
		return testutil.Must(StampOf(file))
	}
	dir := t.TempDir()
	path, twin := save(dir, "a", "text"), save(dir, "b", "text")
	got := stampOf(path)
	modified := testutil.Must(os.Stat(path)).ModTime().UnixNano()
	if got != stampOf(path) || got.Inode == stampOf(twin).Inode || got.Size != 4 || got.Modified != modified || got.Changed <= 0 {
		t.Errorf("got %+v, and %+v for the twin", got, stampOf(twin))
	}
}
