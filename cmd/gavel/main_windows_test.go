package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/windows"

	"gavel/internal/testutil"
)

// hangUp does what the help has PowerShell do.
func hangUp() error {
	name := windows.StringToUTF16Ptr(fmt.Sprintf(`Global\gavel-reload-%d`, os.Getpid()))
	event, err := windows.OpenEvent(windows.EVENT_MODIFY_STATE, false, name)
	if err != nil {
		return err
	}
	return errors.Join(windows.SetEvent(event), windows.CloseHandle(event))
}

func TestAModelIsNamedByAWindowsPath(t *testing.T) {
	home := t.TempDir()
	folder := filepath.Join(home, "runs", "lr=0.1 é")
	testutil.Check(os.CopyFS(folder, os.DirFS(tinyLaya)))
	t.Setenv("USERPROFILE", home)
	t.Chdir(home)
	ask := func(target string) outcome { return runGavel(t, "", "ask", target, "Late.", "--noul", "Is it?") }
	for _, target := range []string{
		folder, folder + `\`, `\\?\` + folder, "mine=" + folder, `.\runs\lr=0.1 é`, `runs\lr=0.1 é,precision=fp32`, `~\runs\lr=0.1 é`,
	} {
		if got := ask(target); got.status != 0 {
			t.Errorf("%s: %+v", target, got)
		}
	}
	for _, target := range []string{`C:\absent`, `C:/absent/model`, `runs\absent/model`, `runs\lr=0.2`} {
		ask(target).expectFailure(t, "is no folder")
	}
}
