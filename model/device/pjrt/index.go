package pjrt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"time"

	"golang.org/x/net/html"

	"gavel/internal/download"
)

const (
	defaultIndex = "https://pypi.org/simple"
	maxPageBytes = 32 << 20
)

// client waits long, since a mirror may fetch a whole wheel before it answers. Tests shorten it.
var client = download.Client{IdleTimeout: 3 * time.Minute}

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
	if download.Matches(file, w.sha256) {
		return nil
	}
	client := client
	client.Log = log
	failed := func(err error) error {
		return fmt.Errorf("cannot download %s: %w; PIP_INDEX_URL can name another index", w.file, err)
	}
	address, err := x.find(ctx, client, w)
	if err != nil {
		return failed(err)
	}
	err = client.Fetch(ctx, download.File{
		URL: address.String(), Path: file, Hash: w.sha256, Size: -1,
		Label: w.project() + " " + w.version(), Progress: log, MovedBy: dataVariable,
	})
	if err != nil {
		return failed(err)
	}
	return nil
}

// find returns the wheel's link on its project's page.
func (x index) find(ctx context.Context, client download.Client, w wheel) (address *url.URL, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, x.root.JoinPath(w.project()+"/").String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "text/html, */*;q=0.1")
	err = client.Do(request, func(response *http.Response) error {
		if response.StatusCode != http.StatusOK {
			return download.StatusError(response)
		}
		page, err := html.Parse(io.LimitReader(response.Body, maxPageBytes))
		if err != nil {
			return err
		}
		address = linkTo(w.file, page, response.Request.URL)
		if address == nil {
			return fmt.Errorf("the index at %s does not list %s", x.root.Host, w.project()+" "+w.version())
		}
		// The index's password goes to no other host.
		if address.Scheme == x.root.Scheme && address.Host == x.root.Host {
			address.User = cmp.Or(address.User, x.root.User)
		}
		return nil
	})
	return address, err
}

// linkTo returns a page's first link to a file of that name, or nil.
func linkTo(name string, page *html.Node, base *url.URL) *url.URL {
	for node := range page.Descendants() {
		for _, attribute := range node.Attr {
			link, err := base.Parse(attribute.Val)
			if attribute.Key == "href" && err == nil && path.Base(link.Path) == name {
				return link
			}
		}
	}
	return nil
}
