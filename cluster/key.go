package cluster

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/internal/storage"
)

const keySize = 32

// Key is the secret of a cluster. It gives both the TLS identity and the gossip key.
type Key struct {
	// A function shows as an address, however a Key is printed or logged.
	secret func() []byte
}

// WriteKey makes a new key file that only its owner can read. It never replaces a file.
func WriteKey(path string) error {
	secret := make([]byte, keySize)
	_, _ = rand.Read(secret) // It never fails.
	// Linking makes the file appear whole, even if several programs start at once.
	temp := storage.TempName(filepath.Dir(path))
	defer os.Remove(temp) //nolint:errcheck // It may never have been made.
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_, err = fmt.Fprintf(file, "%x\n", secret)
		err = errors.Join(err, file.Sync(), file.Close())
	}
	if err == nil {
		err = os.Link(temp, path)
	}
	if err != nil {
		return storage.Describe("write the key file", path, err)
	}
	return nil
}

// ReadKey reads a key file. If path is empty, it is mapmm/cluster.key in the
// user's configuration folder, which is made if it is not there.
func ReadKey(path string) (Key, error) {
	if path == "" {
		var err error
		if path, err = defaultKeyFile(); err != nil {
			return Key{}, fmt.Errorf("%w; give a key file", err)
		}
	}
	file, err := os.Open(path)
	var text []byte
	if err == nil {
		text, err = io.ReadAll(io.LimitReader(file, 4*keySize))
		_ = file.Close()
	}
	if err != nil {
		return Key{}, storage.Describe("read the key file", path, err)
	}
	secret, err := hex.DecodeString(string(bytes.TrimSpace(text)))
	if err != nil || len(secret) != keySize {
		// The cause might quote the secret.
		return Key{}, fmt.Errorf("%s is not a key file: it must hold %d hexadecimal digits, as 'driver keygen' writes", path, 2*keySize)
	}
	return Key{func() []byte { return secret }}, nil
}

func defaultKeyFile() (string, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("there is no folder for a default key: %w", err)
	}
	path := filepath.Join(dir, "mapmm", "cluster.key")
	if storage.Exists(storage.Local, path) {
		return path, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", storage.Describe("write the key file", path, err)
	}
	if err := WriteKey(path); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return path, nil
}

func (k Key) tls() (*tls.Config, error) {
	if k.secret == nil {
		return nil, errors.New("a cluster needs a key; get one from ReadKey")
	}
	return wire.NewTLS(k.secret())
}
