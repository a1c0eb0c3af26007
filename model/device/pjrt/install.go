package pjrt

import (
	"archive/zip"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"gavel/internal/download"
	"gavel/internal/progress"
)

const (
	dataVariable = "XDG_DATA_HOME"
	workSuffix   = ".partial"
)

// installFolder is where Install unpacks a build's wheels, as pip would into
// site-packages. It is named after the plugin's version.
func installFolder(build string) (string, error) {
	if pinned[build] == nil {
		return "", fmt.Errorf("unknown plugin %q: choose cpu or cuda, or cuda12 or cuda13", build)
	}
	wheels := pinned[build][platform]
	if len(wheels) == 0 {
		return "", fmt.Errorf("there is no %s plugin to install for %s; %s", build, platform, remedy(kindOf(build)))
	}
	data := os.Getenv(dataVariable)
	if !filepath.IsAbs(data) {
		data = filepath.Join(home(), ".local", "share")
		if !filepath.IsAbs(data) {
			return "", errors.New("there is no home folder to install into; set HOME or XDG_DATA_HOME")
		}
	}
	// Users have CUDA 12's in a folder without the number.
	return filepath.Join(data, "gavel", "plugins", strings.TrimSuffix(build, "12")+"-"+wheels[0].version()), nil
}

func kindOf(build string) Kind { return Kind(strings.TrimRight(build, "0123456789")) }

// Install downloads a plugin to where Locate finds it, unless a sound copy is
// there, and returns its path. It appears whole or not at all, and a second try
// goes on where the first one stopped. name is a kind, or one of its builds. log,
// if set, gets progress bars.
//
// go-xla's installer is not used: it pins nothing, deletes the old copy first,
// and cannot be pointed at a mirror.
func Install(ctx context.Context, name string, log io.Writer) (path string, fresh bool, err error) {
	kind, build := kindOf(name), builds(Kind(name))[0]
	folder, err := installFolder(build)
	if err != nil {
		return "", false, err
	}
	if path, err := pluginIn(folder, kind); err == nil {
		return path, false, nil
	}
	source, err := configuredIndex()
	if err != nil {
		return "", false, err
	}
	lock := flock.New(folder + ".lock")
	if err := download.Lock(ctx, lock, "the "+build+" plugin", log, dataVariable); err != nil {
		return "", false, err
	}
	defer lock.Close()
	if path, err := pluginIn(folder, kind); err == nil {
		return path, false, nil
	}
	// Where locks do not hold, another install may end first and remove this one's files.
	failure := assemble(ctx, source, build, folder, log)
	path, err = pluginIn(folder, kind)
	if err != nil {
		return "", false, cmp.Or(failure, err)
	}
	return path, true, os.RemoveAll(folder + workSuffix)
}

func pluginIn(folder string, kind Kind) (string, error) {
	paths := glob([]string{folder}, inWheel[kind])
	if len(paths) == 0 {
		return "", errors.New("it is not in its wheel")
	}
	return paths[0], check(kind, paths[0])
}

func assemble(ctx context.Context, source index, build, folder string, log io.Writer) error {
	kind := kindOf(build)
	work := folder + workSuffix
	unpacked := filepath.Join(work, "unpacked-"+rand.Text())
	defer os.RemoveAll(unpacked)
	if err := os.MkdirAll(unpacked, 0o777); err != nil {
		return err
	}
	for _, w := range pinned[build][platform] {
		file := filepath.Join(work, w.file)
		if err := source.download(ctx, w, file, log); err != nil {
			return err
		}
		if err := unpack(ctx, file, unpacked, log); err != nil {
			return fmt.Errorf("cannot unpack %s: %w", w.file, err)
		}
	}
	if _, err := pluginIn(unpacked, kind); err != nil {
		return fmt.Errorf("the downloaded plugin cannot be used: %w; name another with --pjrt-plugin", err)
	}
	if _, err := pluginIn(folder, kind); err == nil {
		return nil
	}
	// Whatever is in the way is a damaged copy.
	return errors.Join(os.RemoveAll(folder), os.Rename(unpacked, folder))
}

func unpack(ctx context.Context, file, folder string, log io.Writer) error {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return err
	}
	defer archive.Close()
	var size int64
	for _, entry := range archive.File {
		size += int64(entry.UncompressedSize64)
	}
	if err := download.CheckDisk(folder, size, dataVariable); err != nil {
		return err
	}
	bar := progress.Bytes(log, "unpacking", size)
	defer bar.Done()
	for _, entry := range archive.File {
		if err := errors.Join(ctx.Err(), extract(entry, folder, bar)); err != nil {
			return err
		}
	}
	return nil
}

func extract(entry *zip.File, folder string, bar io.Writer) error {
	if !filepath.IsLocal(entry.Name) {
		return fmt.Errorf("its entry %q lies outside it", entry.Name)
	}
	if entry.Mode().IsDir() {
		return nil
	}
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	path := filepath.Join(folder, entry.Name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666|entry.Mode()&0o111)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, io.TeeReader(content, bar))
	return errors.Join(err, file.Sync(), file.Close())
}
