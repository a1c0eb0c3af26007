package pjrt

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"time"

	"golang.org/x/net/html"

	"gavel/internal/progress"
)

const (
	defaultIndex = "https://pypi.org/simple"
	maxPageBytes = 32 << 20
)

// patience is how long a server may stay silent. Tests shorten it.
var patience = 3 * time.Minute

// index is a Python package index that speaks PEP 503.
type index struct{ root *url.URL }

func configuredIndex() (index, error) {
	root, err := url.Parse(cmp.Or(os.Getenv("PIP_INDEX_URL"), defaultIndex))
	if err != nil || root.Host == "" || root.Scheme != "https" && root.Scheme != "http" {
		// The value is not shown, as it may hold a password.
		return index{}, errors.New("PIP_INDEX_URL is not an http or https address; correct it or unset it")
	}
	return index{root}, nil
}

// download saves a wheel as file, unless that already is the wheel.
func (x index) download(ctx context.Context, w wheel, file string, log io.Writer) error {
	if digestOf(file) == w.sha256 {
		return nil
	}
	address, err := x.find(ctx, w)
	if err != nil {
		return err
	}
	err = x.get(ctx, address, func(body document) error {
		if err := checkDisk(filepath.Dir(file), body.size); err != nil {
			return err
		}
		bar := progress.Bytes(log, w.project()+" "+w.version(), body.size)
		defer bar.Done()
		return writeFile(file, 0o666, io.TeeReader(body, bar))
	})
	if err == nil && digestOf(file) != w.sha256 {
		err = fmt.Errorf("%s from %s does not have its pinned SHA-256; try again, or set PIP_INDEX_URL to another index", w.file, address.Host)
	}
	if err != nil {
		_ = os.Remove(file)
	}
	return err
}

// find returns the wheel's link on its project's page.
func (x index) find(ctx context.Context, w wheel) (address *url.URL, err error) {
	err = x.get(ctx, x.root.JoinPath(w.project()+"/"), func(body document) error {
		page, err := html.Parse(io.LimitReader(body, maxPageBytes))
		if err != nil {
			return err
		}
		for node := range page.Descendants() {
			for _, attribute := range node.Attr {
				if link, err := body.address.Parse(attribute.Val); attribute.Key == "href" && err == nil && path.Base(link.Path) == w.file {
					address = link
					return nil
				}
			}
		}
		return fmt.Errorf("the index at %s does not list %s; set PIP_INDEX_URL to one that does", x.root.Host, w.file)
	})
	return address, err
}

// document is a response's body, with its address after redirects and its size, or -1.
type document struct {
	io.Reader
	address *url.URL
	size    int64
}

// get hands the body of a successful response to read.
func (x index) get(ctx context.Context, address *url.URL, read func(document) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(patience, func() { cancel(fmt.Errorf("no answer for %s", patience)) })
	defer silence.Stop()
	explain := func(err error) error {
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err // without the address, whose user may be a token
		}
		return fmt.Errorf("cannot download from %s: %w; check the network and PIP_INDEX_URL, and try again", address.Host, cmp.Or(context.Cause(ctx), err))
	}

	target := *address
	if target.Scheme == x.root.Scheme && target.Host == x.root.Host {
		target.User = cmp.Or(target.User, x.root.User)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return explain(err)
	}
	request.Header.Set("Accept", "text/html, */*;q=0.1")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return explain(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return explain(fmt.Errorf("it answered %s for %s", response.Status, path.Base(address.Path)))
	}
	var body io.Reader = response.Body
	return read(document{address: response.Request.URL, size: response.ContentLength, Reader: readFunc(func(p []byte) (int, error) {
		silence.Reset(patience)
		n, err := body.Read(p)
		if err != nil && !errors.Is(err, io.EOF) {
			err = explain(err)
		}
		return n, err
	})})
}

type readFunc func([]byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }

// digestOf is a file's SHA-256, or empty if it cannot be read.
func digestOf(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return ""
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
