package weights

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The variables here mean what they mean to Python's huggingface_hub.

const cacheVariable = "HF_HUB_CACHE"

// CacheDir returns the Hub cache: HF_HUB_CACHE, or else "hub" under HF_HOME, whose default is
// "huggingface" under XDG_CACHE_HOME or ~/.cache.
func CacheDir() string {
	return cmp.Or(envPath(cacheVariable), envPath("HUGGINGFACE_HUB_CACHE"), filepath.Join(hubHome(), "hub"))
}

func hubHome() string {
	caches := cmp.Or(envPath("XDG_CACHE_HOME"), expandHome("~/.cache"))
	return cmp.Or(envPath("HF_HOME"), filepath.Join(caches, "huggingface"))
}

func envPath(variable string) string {
	return os.Expand(expandHome(os.Getenv(variable)), func(name string) string {
		if value, set := os.LookupEnv(name); set {
			return value
		}
		return "$" + name
	})
}

func expandHome(path string) string {
	if path != "~" && !strings.HasPrefix(filepath.ToSlash(path), "~/") {
		return path
	}
	home, err := os.UserHomeDir()
	if current, lookupErr := user.Current(); err != nil && lookupErr == nil {
		home = current.HomeDir // services often start without HOME
	}
	return filepath.Join(home, path[1:])
}

// offlineSwitch returns the variable that forbids the network, or "".
func offlineSwitch() string {
	variable := "HF_HUB_OFFLINE"
	if os.Getenv(variable) == "" {
		variable = "TRANSFORMERS_OFFLINE"
	}
	if envTrue(variable) {
		return variable
	}
	return ""
}

func envTrue(variable string) bool {
	return slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(os.Getenv(variable)))
}

// envTimeout reads a number of seconds, up to a day.
func envTimeout(variable string, fallback time.Duration) (time.Duration, error) {
	text := os.Getenv(variable)
	if text == "" {
		return fallback, nil
	}
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil || !(seconds > 0) {
		return 0, fmt.Errorf("%s is %q: set it to a positive number of seconds", variable, text)
	}
	return time.Duration(min(seconds, 24*60*60) * float64(time.Second)), nil
}

func hubEndpoint() (*url.URL, error) {
	text := cmp.Or(strings.TrimSpace(os.Getenv("HF_ENDPOINT")), "https://huggingface.co")
	endpoint, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil || endpoint.Host == "" || (endpoint.Scheme != "http" && endpoint.Scheme != "https") {
		return nil, errors.New("HF_ENDPOINT is not a web address: set it like https://huggingface.co")
	}
	return endpoint, nil
}

func hubToken() (string, error) {
	if envTrue("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
		return "", nil
	}
	token := strings.TrimSpace(cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN")))
	origin := "HF_TOKEN"
	if token == "" {
		origin = cmp.Or(envPath("HF_TOKEN_PATH"), filepath.Join(hubHome(), "token"))
		// Most people have no token, and a refusal says that none was sent.
		data, _ := readSmall(origin, 1<<16)
		token = strings.TrimSpace(strings.TrimPrefix(string(data), byteOrderMark))
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("%s holds characters that no token has: copy the token again", origin)
	}
	return token, nil
}
