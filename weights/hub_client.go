package weights

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"gavel/internal/download"
	"gavel/internal/plain"
	"gavel/weights/hubcache"
)

// maxMessage is the most characters shown of a server's own words.
const maxMessage = 300

// remoteFile is what the Hub says of one file.
type remoteFile struct {
	commit string // empty only if the file is absent and the Hub named no commit
	absent bool
	hash   string // SHA-256 for a large file, else git's SHA-1
	size   int64  // negative if the Hub gave none
}

// hubClient speaks HTTP to the /resolve/ addresses of one repository.
type hubClient struct {
	id       string
	endpoint *url.URL
	token    string
	stale    atomic.Bool // the token was rejected where none is needed
	log      io.Writer

	heads, files download.Client
}

func newHubClient(id string, log io.Writer) (*hubClient, error) {
	c := &hubClient{id: id, log: log}
	c.heads = download.Client{HTTP: http.Client{Transport: c, CheckRedirect: untilDescribed}, Log: log}
	c.files = download.Client{HTTP: http.Client{Transport: c}, Log: log, Explain: c.statusError}
	var errs [4]error
	c.endpoint, errs[0] = hubEndpoint()
	c.token, errs[1] = hubToken()
	c.heads.IdleTimeout, errs[2] = envTimeout("HF_HUB_ETAG_TIMEOUT", 15*time.Second)
	c.files.IdleTimeout, errs[3] = envTimeout("HF_HUB_DOWNLOAD_TIMEOUT", 30*time.Second)
	return c, cmp.Or(errs[:]...)
}

// RoundTrip adds the token hop by hop, and only for the endpoint itself. A header on the
// request would follow redirects to other ports and to subdomains.
func (c *hubClient) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", "gavel")
	request.Header.Set("Accept-Encoding", "identity") // sizes and ranges must be the file's own
	isEndpoint := request.URL.Scheme == c.endpoint.Scheme && strings.EqualFold(request.URL.Host, c.endpoint.Host)
	if c.token == "" || c.stale.Load() || !isEndpoint {
		return http.DefaultTransport.RoundTrip(request)
	}
	signed := request.Clone(request.Context())
	signed.Header.Set("Authorization", "Bearer "+c.token)
	rejection, err := http.DefaultTransport.RoundTrip(signed)
	if err != nil || rejection.StatusCode != http.StatusUnauthorized {
		return rejection, err
	}
	// The Hub rejects a stale token even for a public repository.
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil && (isRefusal(response) || response.Header.Get("X-Error-Code") == "RepoNotFound") {
		response.Body.Close()
		return rejection, nil
	}
	rejection.Body.Close()
	if err == nil && response.StatusCode < http.StatusBadRequest && !c.stale.Swap(true) && c.log != nil {
		fmt.Fprintf(c.log, "%s rejected the token in HF_TOKEN or the token file; %s needs none\n",
			c.endpoint.Host, c.id)
	}
	return response, err
}

func isRefusal(response *http.Response) bool {
	return response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden
}

func (c *hubClient) address(revision, name string) string {
	escapedName := strings.ReplaceAll(url.PathEscape(name), "%2F", "/")
	return fmt.Sprintf("%s/%s/resolve/%s/%s", c.endpoint, c.id, url.PathEscape(revision), escapedName)
}

// describe returns a file's commit, hash and size, or that it is absent.
func (c *hubClient) describe(ctx context.Context, revision, name string) (file remoteFile, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, c.address(revision, name), nil)
	if err != nil {
		return file, err
	}
	err = c.heads.Do(request, func(response *http.Response) (err error) {
		commit, etag, size := linked(response)
		status, code := response.StatusCode, response.Header.Get("X-Error-Code")
		switch {
		case status == http.StatusNotFound && (code == "" || code == "EntryNotFound"):
			file = remoteFile{commit: hubcache.FullCommit.FindString(commit), absent: true}
		case status == http.StatusOK || status/100 == 3 && describes(response):
			etag = cmp.Or(etag, response.Header.Get("ETag"))
			size = cmp.Or(size, response.Header.Get("Content-Length"))
			file, err = c.checkedFile(commit, etag, size)
		default:
			err = c.statusError(response)
		}
		return err
	})
	return file, withOtherWays(err)
}

// linked returns what the Hub said of a file, in a response or the redirects before it.
// The earliest counts, since the storage behind the Hub has ETags of its own.
func linked(response *http.Response) (commit, etag, size string) {
	for ; response != nil; response = response.Request.Response {
		commit = cmp.Or(response.Header.Get("X-Repo-Commit"), commit)
		etag = cmp.Or(response.Header.Get("X-Linked-Etag"), etag)
		size = cmp.Or(response.Header.Get("X-Linked-Size"), size)
	}
	return commit, etag, size
}

func describes(response *http.Response) bool {
	commit, etag, size := linked(response)
	return commit != "" && etag != "" && size != ""
}

func untilDescribed(next *http.Request, via []*http.Request) error {
	if describes(next.Response) || len(via) >= 10 {
		return http.ErrUseLastResponse
	}
	return nil
}

// checkedFile vets the headers, since the commit and the hash become names in the cache.
func (c *hubClient) checkedFile(commit, etag, size string) (remoteFile, error) {
	hash := strings.Trim(strings.TrimPrefix(etag, "W/"), `"`)
	bytes, err := strconv.ParseInt(size, 10, 64)
	var fault string
	switch {
	case !hubcache.FullCommit.MatchString(commit):
		fault = fmt.Sprintf("X-Repo-Commit %.80q is not a commit", commit)
	case !hubcache.Hash.MatchString(hash):
		fault = fmt.Sprintf("ETag %.80q is not a hash", hash)
	case size == "": // a proxy or a mirror may stream the file
		return remoteFile{commit: commit, hash: hash, size: -1}, nil
	case err != nil || bytes < 0:
		fault = fmt.Sprintf("size %.80q is not a number of bytes", size)
	default:
		return remoteFile{commit: commit, hash: hash, size: bytes}, nil
	}
	return remoteFile{}, fmt.Errorf("%s does not answer like the Hub (%s): check HF_ENDPOINT and any proxy",
		c.endpoint.Host, fault)
}

func (c *hubClient) statusError(response *http.Response) error {
	status, code := response.StatusCode, response.Header.Get("X-Error-Code")
	said := fmt.Sprintf("HTTP %d", status)
	if message := response.Header.Get("X-Error-Message"); message != "" {
		said += ": " + plain.Shorten(plain.Line(message), maxMessage)
	}
	switch {
	case isRefusal(response):
		return fmt.Errorf("%w (%s): %s", ErrRefused, said, c.adviceOnRefusal(status, code))
	case code == "RevisionNotFound":
		return fmt.Errorf("the repository has no such revision (%s): check the branch, tag or commit", said)
	case code == "RepoNotFound":
		return fmt.Errorf("the Hub has no such repository (%s): check the id, or set HF_TOKEN if it is private", said)
	case status == http.StatusTooManyRequests:
		return fmt.Errorf("the Hub is limiting requests (%s): "+
			"wait a few minutes, or set HF_TOKEN for a higher limit", said)
	case status == http.StatusRequestTimeout || status >= http.StatusInternalServerError:
		return errorOf(ErrOffline, "%s is failing (%s): try again later", c.endpoint.Host, said)
	}
	return fmt.Errorf("%s gave an unexpected answer (%s): check HF_ENDPOINT and any proxy", c.endpoint.Host, said)
}

func (c *hubClient) adviceOnRefusal(status int, code string) string {
	switch {
	case code == "GatedRepo":
		return "accept the model's terms on its Hub page, and set HF_TOKEN to a token of that account"
	case c.token == "":
		return "check the id, and set HF_TOKEN to a token that may read the repository"
	case status == http.StatusUnauthorized:
		return "neither with the token nor without it can this be read, " +
			"so check the id, and renew the token in HF_TOKEN or the token file"
	}
	return "check the id, and that the token in HF_TOKEN or the token file may read the repository"
}

// withOtherWays tells someone whom the Hub does not serve how else to get a checkpoint.
func withOtherWays(err error) error {
	if errors.Is(err, ErrRefused) || errors.Is(err, ErrOffline) {
		return fmt.Errorf("%w; or set HF_ENDPOINT to a mirror, or name a folder that holds the checkpoint", err)
	}
	return err
}
