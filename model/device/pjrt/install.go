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

	"github.com/gofrs/flock"

	"gavel/internal/download"
	"gavel/internal/progress"
)

const (
	dataVariable = "XDG_DATA_HOME"
	workSuffix   = ".partial"
)

// installFolder is where Install unpacks a kind's wheels, as pip would into
// site-packages. It is named after the plugin's version.
func installFolder(kind Kind) (string, error) {
	if kind != CPU && kind != CUDA {
		return "", fmt.Errorf("unknown plugin %q: choose cpu or cuda", kind)
	}
	if !Installable(kind) {
		return "", fmt.Errorf("there is no %s plugin to install for %s; %s", kind, platform, remedy(kind))
	}
	data := os.Getenv(dataVariable)
	if !filepath.IsAbs(data) {
		data = filepath.Join(home(), ".local", "share")
		if !filepath.IsAbs(data) {
			return "", errors.New("there is no home folder to install into; set HOME or XDG_DATA_HOME")
		}
	}
	return filepath.Join(data, "gavel", "plugins", string(kind)+"-"+pinned[kind][platform][0].version()), nil
}

// Install downloads a plugin to where Locate finds it, unless a sound copy is
// there, and returns its path. It appears whole or not at all, and a second try
// goes on where the first one stopped. log, if set, gets progress bars.
//
// go-xla's installer is not used: it pins nothing, deletes the old copy first,
// and cannot be pointed at a mirror.
func Install(ctx context.Context, kind Kind, log io.Writer) (path string, fresh bool, err error) {
	folder, err := installFolder(kind)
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
	if err := download.Lock(ctx, lock, "the "+string(kind)+" plugin", log, dataVariable); err != nil {
		return "", false, err
	}
	defer lock.Close()
	if path, err := pluginIn(folder, kind); err == nil {
		return path, false, nil
	}
	// Where locks do not hold, another install may end first and remove this one's files.
	failure := assemble(ctx, source, kind, folder, log)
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

func assemble(ctx context.Context, source index, kind Kind, folder string, log io.Writer) error {
	work := folder + workSuffix
	unpacked := filepath.Join(work, "unpacked-"+rand.Text())
	defer os.RemoveAll(unpacked)
	if err := os.MkdirAll(unpacked, 0o777); err != nil {
		return err
	}
	for _, w := range pinned[kind][platform] {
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
	if err := linkToolkit(filepath.Join(unpacked, "nvidia")); err != nil {
		return err
	}
	if _, err := pluginIn(folder, kind); err == nil {
		return nil
	}
	// Whatever is in the way is a damaged copy.
	return errors.Join(os.RemoveAll(folder), os.Rename(unpacked, folder))
}

// linkToolkit puts ptxas and libdevice where XLA first looks for them: go-xla
// tells it that the folder nvidia is a CUDA toolkit.
func linkToolkit(nvidia string) error {
	for _, part := range glob([]string{nvidia}, "cuda_nvcc/bin", "cuda_nvcc/nvvm") {
		name := filepath.Base(part)
		if err := os.Symlink(filepath.Join("cuda_nvcc", name), filepath.Join(nvidia, name)); err != nil {
			return err
		}
	}
	return nil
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
