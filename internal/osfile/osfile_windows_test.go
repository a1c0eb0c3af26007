package osfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/windows"

	"gavel/internal/testutil"
)

// admitsEveryone looks for SDDL's name of that group.
func admitsEveryone(path string) bool {
	return strings.Contains(testutil.Must(accessOf(path)).String(), ";WD)")
}

func TestPrivacyIsGivenAndHandedOn(t *testing.T) {
	// Wine adds a folder's access list to any that is set inside it.
	dir := filepath.Join(t.TempDir(), "private")
	security := windows.SecurityAttributes{SecurityDescriptor: testutil.Must(privateAccess())}
	security.Length = uint32(unsafe.Sizeof(security))
	testutil.Check(windows.CreateDirectory(windows.StringToUTF16Ptr(dir), &security))
	create := func(name string) *os.File {
		file := testutil.Must(OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, Private))
		t.Cleanup(func() { file.Close() })
		return file
	}
	public, draft := create("public"), create("draft")
	testutil.Check(setAccess(public, testutil.Must(windows.SecurityDescriptorFromString("D:P(A;;FA;;;WD)"))))
	if admitsEveryone(draft.Name()) {
		t.Error("a new private file admits everyone")
	}
	if CopyAccess(draft, public.Name(), nil); !admitsEveryone(draft.Name()) {
		t.Error("the access list was not copied")
	}
	if testutil.Check(MakePrivate(draft, nil)); admitsEveryone(draft.Name()) {
		t.Error("a file that was made private admits everyone")
	}
}

func TestASteadyFileHasNoWriter(t *testing.T) {
	path := save(t.TempDir(), "weights", "old")
	_, unmap := mapped(path)
	if os.WriteFile(path, []byte("new"), 0o666) == nil {
		t.Error("a mapped file was written")
	}
	unmap()
	writer := testutil.Must(os.OpenFile(path, os.O_WRONLY, 0))
	defer writer.Close()
	if file, err := OpenSteady(path); err == nil {
		file.Close()
		t.Error("a file that is being written was opened")
	}
}

// Excel, like package os, lets no one rename or delete what it has open.
func TestAFileThatAnotherProgramHoldsStays(t *testing.T) {
	dir := t.TempDir()
	path := save(dir, "out.csv", "old")
	held := testutil.Must(os.Open(path))
	defer held.Close()
	err := Rename(save(dir, "draft", "new"), path)
	if err == nil || !strings.Contains(err.Error(), "has out.csv open") {
		t.Errorf("got %v", err)
	}
	wantContent(t, path, "old")
}

// Wine renames such a folder, and Windows does not.
func TestAFolderIsMovedByItsEntries(t *testing.T) {
	dir := t.TempDir()
	_, unmap := mapped(save(dir, "encoder/inner/weights", "old"))
	defer unmap()
	testutil.Check(moveEntries(filepath.Join(dir, "encoder"), filepath.Join(dir, "old")))
	wantContent(t, filepath.Join(dir, "old/inner/weights"), "old")
	if left := testutil.Must(os.ReadDir(dir)); len(left) != 1 {
		t.Errorf("left %v", left)
	}
}
