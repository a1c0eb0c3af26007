package workload

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/gofrs/flock"

	"gavel/internal/download"
)

const innerArchive = "dev_databases.zip"

// mostUnpacked is several times what BIRD's databases take.
var mostUnpacked uint64 = 8 << 30

// birdDatabases returns a folder with BIRD's questions and databases. It unpacks an archive into the cache, once.
func birdDatabases(ctx context.Context, o Options) (dir string, err error) {
	archive := o.Data
	if archive == "" {
		archive, err = PullBIRD(ctx, o.CacheDir, o.Log)
		if err != nil {
			return "", err
		}
	}
	if info, err := os.Stat(archive); err == nil && info.IsDir() {
		for _, pattern := range []string{"dev_databases", "*/dev_databases"} {
			found, _ := fs.Glob(os.DirFS(o.Data), pattern)
			if len(found) == 1 {
				return filepath.Join(o.Data, path.Dir(found[0])), nil
			}
		}
		archive = filepath.Join(o.Data, "dev.zip")
	}
	dir, err = unpackOnce(ctx, archive, o)
	if err != nil {
		return "", fmt.Errorf("cannot unpack BIRD's databases from %s: %w", archive, err)
	}
	return dir, nil
}

func unpackOnce(ctx context.Context, archive string, o Options) (string, error) {
	file, err := os.Open(archive)
	if err != nil {
		return "", fmt.Errorf("%w; give --data the publisher's dev.zip, or a folder with dev_databases", err)
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", err
	}
	cache, err := birdCache(o.CacheDir)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, fmt.Sprintf("dev-%x", hash.Sum(nil)[:8]))
	lock := flock.New(dir + ".lock")
	if err := download.Lock(ctx, lock, "BIRD's databases", o.Log, birdArchive.MovedBy); err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if o.Log != nil {
		fmt.Fprintln(o.Log, "unpacking BIRD's databases into", dir)
	}
	// The folder gets its name only when it is whole.
	u := unpacker{dir: dir + ".partial", bytesLeft: mostUnpacked}
	defer os.RemoveAll(u.dir)
	if err := errors.Join(os.RemoveAll(u.dir), u.unpack(ctx, archive, true)); err != nil {
		return "", err
	}
	return dir, os.Rename(u.dir, dir)
}

// unpacker takes no path from an archive: it writes dev.json and NAME.sqlite, as plain files, where it wants them.
type unpacker struct {
	dir       string
	bytesLeft uint64
}

func (u *unpacker) unpack(ctx context.Context, archive string, outer bool) error {
	entries, err := zip.OpenReader(archive)
	if err != nil {
		return err
	}
	defer entries.Close()
	for _, entry := range entries.File {
		base := path.Base(entry.Name)
		isLink := entry.Mode().Type()&^fs.ModeDir != 0
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case !filepath.IsLocal(entry.Name) || strings.Contains(entry.Name, `\`) || isLink:
			return fmt.Errorf("its entry %q is a link or leads outside the archive", entry.Name)
		case entry.Mode().IsDir() || strings.HasPrefix(base, "."):
		case base == "dev.json":
			err = u.write(entry, base)
		case path.Ext(base) == ".sqlite":
			err = u.write(entry, filepath.Join("dev_databases", strings.TrimSuffix(base, ".sqlite"), base))
		case base == innerArchive && outer:
			err = u.unpackInner(ctx, entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (u *unpacker) unpackInner(ctx context.Context, entry *zip.File) error {
	if err := u.write(entry, innerArchive); err != nil {
		return err
	}
	inner := filepath.Join(u.dir, innerArchive)
	return errors.Join(u.unpack(ctx, inner, false), os.Remove(inner))
}

// write relies on package zip, which fails an entry that is longer than it says.
func (u *unpacker) write(entry *zip.File, name string) error {
	if entry.UncompressedSize64 > u.bytesLeft {
		return fmt.Errorf("it holds more than %s", humanize.IBytes(mostUnpacked))
	}
	u.bytesLeft -= entry.UncompressedSize64
	from, err := entry.Open()
	if err != nil {
		return err
	}
	defer from.Close()
	name = filepath.Join(u.dir, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return download.DiskError(err, birdArchive.MovedBy)
	}
	to, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("it has %q twice", filepath.Base(name))
	}
	if err != nil {
		return download.DiskError(err, birdArchive.MovedBy)
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Sync(), to.Close())
}
