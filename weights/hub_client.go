package weights

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"gavel/internal/hubcache"
)

// remoteFile is what the Hub says of one file.
type remoteFile struct {
	commit string // empty only if the file is absent and the Hub named no commit
	absent bool
	hash   string // SHA-256 for a large file, else git's SHA-1
	size   int64
}

// hubClient speaks HTTP to the /resolve/ addresses of one repository.
type hubClient struct {
	id       string
	endpoint *url.URL
	token    string

	headTimeout  time.Duration
	stallTimeout time.Duration // the longest silence in a download
	firstDelay   time.Duration // before the first retry; later ones double
}

func newHubClient(id string) (*hubClient, error) {
	c := &hubClient{id: id, firstDelay: 500 * time.Millisecond}
	var errs [4]error
	c.endpoint, errs[0] = hubEndpoint()
	c.token, errs[1] = hubToken()
	c.headTimeout, errs[2] = envTimeout("HF_HUB_ETAG_TIMEOUT", 15*time.Second)
	c.stallTimeout, errs[3] = envTimeout("HF_HUB_DOWNLOAD_TIMEOUT", 30*time.Second)
	return c, cmp.Or(errs[:]...)
}

// RoundTrip adds the token hop by hop, and only for the endpoint itself. A header on the
// request would follow redirects to other ports and to subdomains.
func (c *hubClient) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", "gavel")
	request.Header.Set("Accept-Encoding", "identity") // sizes and ranges must be the file's own
	if c.token != "" && request.URL.Scheme == c.endpoint.Scheme && strings.EqualFold(request.URL.Host, c.endpoint.Host) {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	return http.DefaultTransport.RoundTrip(request)
}

func (c *hubClient) newRequest(ctx context.Context, method, revision, name string) (*http.Request, error) {
	escapedName := strings.ReplaceAll(url.PathEscape(name), "%2F", "/")
	address := fmt.Sprintf("%s/%s/resolve/%s/%s", c.endpoint, c.id, url.PathEscape(revision), escapedName)
	return http.NewRequestWithContext(ctx, method, address, nil)
}

// describe returns a file's commit, hash and size, or that it is absent.
func (c *hubClient) describe(ctx context.Context, revision, name string) (file remoteFile, err error) {
	err = c.retry(ctx, func() (bool, error) {
		file, err = c.head(ctx, revision, name)
		return false, err
	})
	return file, err
}

func (c *hubClient) head(ctx context.Context, revision, name string) (remoteFile, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.headTimeout, fmt.Errorf("no answer in %s", c.headTimeout))
	defer cancel()
	request, err := c.newRequest(ctx, http.MethodHead, revision, name)
	if err != nil {
		return remoteFile{}, err
	}
	// The Hub describes a file in its redirect. The storage behind that has ETags of its own.
	var commit, etag, size string
	note := func(header http.Header) {
		commit = cmp.Or(commit, header.Get("X-Repo-Commit"))
		etag = cmp.Or(etag, header.Get("X-Linked-Etag"))
		size = cmp.Or(size, header.Get("X-Linked-Size"))
	}
	described := false
	client := http.Client{Transport: c, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		note(next.Response.Header)
		if described = commit != "" && etag != "" && size != ""; described {
			return http.ErrUseLastResponse
		}
		if len(via) >= 10 {
			return errors.New("too many redirects")
		}
		return nil
	}}
	response, err := client.Do(request)
	if err != nil {
		return remoteFile{}, c.unreachable(ctx, err)
	}
	defer response.Body.Close()
	note(response.Header)

	code := response.Header.Get("X-Error-Code")
	if response.StatusCode == http.StatusNotFound && (code == "" || code == "EntryNotFound") {
		if !hubcache.FullCommit.MatchString(commit) {
			commit = ""
		}
		return remoteFile{commit: commit, absent: true}, nil
	}
	if response.StatusCode != http.StatusOK && !described {
		return remoteFile{}, c.statusError(response)
	}
	return c.checkedFile(commit, cmp.Or(etag, response.Header.Get("ETag")), cmp.Or(size, response.Header.Get("Content-Length")))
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
	case err != nil || bytes < 0:
		fault = fmt.Sprintf("size %.80q is not a number of bytes", size)
	default:
		return remoteFile{commit: commit, hash: hash, size: bytes}, nil
	}
	return remoteFile{}, fmt.Errorf("%s does not answer like the Hub (%s): check HF_ENDPOINT and any proxy", c.endpoint.Host, fault)
}

func (c *hubClient) statusError(response *http.Response) error {
	status, code := response.StatusCode, response.Header.Get("X-Error-Code")
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return c.refusal(status, code)
	case code == "RevisionNotFound":
		return errors.New("the repository has no such revision: check the branch, tag or commit")
	case code == "RepoNotFound":
		return errors.New("the Hub has no such repository: check the id, or set HF_TOKEN if it is private")
	case status == http.StatusTooManyRequests:
		return transient{errors.New("the Hub is limiting requests (HTTP 429): wait a few minutes, or set HF_TOKEN for a higher limit"), retryAfter(response)}
	case status == http.StatusRequestTimeout || status >= http.StatusInternalServerError:
		return transient{errorOf(ErrOffline, "%s is failing (HTTP %d): try again later", c.endpoint.Host, status), retryAfter(response)}
	}
	return fmt.Errorf("%s answered HTTP %d: check HF_ENDPOINT and any proxy", c.endpoint.Host, status)
}

func (c *hubClient) refusal(status int, code string) error {
	advice := "check the id, and set HF_TOKEN to a token that may read the repository"
	if c.token != "" {
		advice = "check the id, and that the token in HF_TOKEN or the token file may read the repository"
	}
	if code == "GatedRepo" {
		advice = "accept the model's terms on its Hub page, and set HF_TOKEN to a token of that account"
	}
	return fmt.Errorf("%w (HTTP %d): %s", ErrRefused, status, advice)
}

// unreachable describes a failed connection.
func (c *hubClient) unreachable(ctx context.Context, err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err // the address may be a signed one
	}
	err = cmp.Or(context.Cause(ctx), err)
	return transient{error: errorOf(ErrOffline, "the connection to %s failed (%v): check the network and try again", c.endpoint.Host, err)}
}
