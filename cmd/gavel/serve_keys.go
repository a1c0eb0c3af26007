package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gavel/serve"
)

// keyFlags are --api-key and --api-keys.
type keyFlags struct {
	secrets secretsFlag
	path    string
}

// secretsFlag may be repeated, and never prints what it holds.
type secretsFlag []string

func (s *secretsFlag) Type() string   { return "string" }
func (s *secretsFlag) String() string { return "" }

func (s *secretsFlag) Set(secret string) error {
	if secret != "" {
		*s = append(*s, secret)
	}
	return nil
}

func (f *keyFlags) register(flags *pflag.FlagSet) {
	flags.Var(&f.secrets, "api-key", "require the header Authorization: Bearer `KEY`; repeat for more")
	flags.StringVar(&f.path, "api-keys", "",
		"`FILE` with a line of NAME KEY for each caller; the queue's shares, the logs and the metrics go by the name")
}

func (f *keyFlags) read() ([]serve.Key, error) {
	var keys []serve.Key
	for _, secret := range f.secrets {
		keys = append(keys, serve.Key{Secret: secret})
	}
	if f.path == "" {
		return keys, nil
	}
	file, err := os.Open(f.path)
	if err != nil {
		return nil, fmt.Errorf("--api-keys: %w", err)
	}
	defer file.Close()
	named, err := readNamedKeys(file)
	if err != nil {
		return nil, fmt.Errorf("--api-keys %s: %w", f.path, err)
	}
	return append(keys, named...), nil
}

func (f *keyFlags) reload(server *serve.Server) error {
	keys, err := f.read()
	if err != nil {
		return err
	}
	return server.SetKeys(keys)
}

// readNamedKeys never quotes a line, since any word of a wrong one may be a key.
func readNamedKeys(file io.Reader) (keys []serve.Key, _ error) {
	// Editors on Windows add a byte-order mark, or save as UTF-16.
	lines := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	for number := 1; lines.Scan(); number++ {
		words := strings.Fields(lines.Text())
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			continue
		}
		endsInComment := len(words) > 2 && strings.HasPrefix(words[2], "#")
		if len(words) != 2 && !endsInComment || words[1] == "#" {
			return nil, fmt.Errorf("line %d is not NAME KEY; write a name without spaces, a space and the key", number)
		}
		keys = append(keys, serve.Key{Name: words[0], Secret: words[1]})
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if keys == nil {
		return nil, errors.New("the file has no key; write a line of NAME KEY for each caller")
	}
	return keys, nil
}
