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

	"gavel/internal/download"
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

	heads, files download.Client
}

func newHubClient(id string) (*hubClient, error) {
	c := &hubClient{id: id}
	c.heads.HTTP = http.Client{Transport: c, CheckRedirect: untilDescribed}
	c.files = download.Client{HTTP: http.Client{Transport: c}, Explain: c.statusError}
	var errs [4]error
	c.endpoint, errs[0] = hubEndpoint()
	c.token, errs[1] = hubToken()
	c.heads.Patience, errs[2] = envTimeout("HF_HUB_ETAG_TIMEOUT", 15*time.Second)
	c.files.Patience, errs[3] = envTimeout("HF_HUB_DOWNLOAD_TIMEOUT", 30*time.Second)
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
			file, err = c.checkedFile(commit, cmp.Or(etag, response.Header.Get("ETag")), cmp.Or(size, response.Header.Get("Content-Length")))
		default:
			err = c.statusError(response)
		}
		return err
	})
	return file, err
}

// linked returns what the Hub said of a file, in a response or the redirects before it.
// The earliest counts, since the storage behind the Hub has ETags of its own.
func linked(response *http.Response) (commit, etag, size string) {
	for ; response != nil; response = response.Request.Response {
		get := response.Header.Get
		commit, etag, size = cmp.Or(get("X-Repo-Commit"), commit), cmp.Or(get("X-Linked-Etag"), etag), cmp.Or(get("X-Linked-Size"), size)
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
		return errors.New("the Hub is limiting requests (HTTP 429): wait a few minutes, or set HF_TOKEN for a higher limit")
	case status == http.StatusRequestTimeout || status >= http.StatusInternalServerError:
		return errorOf(ErrOffline, "%s is failing (HTTP %d): try again later", c.endpoint.Host, status)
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
