// Package s3 owns objects in S3, and in stores that speak its protocol. Each
// process takes the endpoint and the credentials from its own environment.
package s3

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/mapmm/mapmm/internal/storage"
)

const (
	// A connection is given up after so long a silence. Until the endpoint has
	// first answered, its address is more likely wrong than its server busy.
	firstPatience, patience = 4 * time.Second, 30 * time.Second
	// connections is the most requests that read ahead at once.
	connections = 32
)

type client struct {
	settings
	api         *minio.Core
	credentials *credentials.Credentials
	answered    atomic.Bool
}

// clients has one for each environment, so that connections and credentials are shared.
var clients sync.Map

func connect() (*client, error) {
	environment := strings.Join(slices.DeleteFunc(os.Environ(), func(v string) bool {
		return !strings.HasPrefix(v, "AWS_") && !strings.HasPrefix(v, roleVariable)
	}), "\x00")
	if c, ok := clients.Load(environment); ok {
		return c.(*client), nil
	}
	c, err := newClient()
	if err == nil {
		clients.Store(environment, c)
	}
	return c, err
}

// IsAmazon reports whether this process has no endpoint of its own. It contacts nothing.
func IsAmazon() bool {
	c, err := connect()
	return err == nil && c.endpoint.String() == amazon
}

func newClient() (c *client, err error) {
	c = &client{}
	if c.settings, err = readSettings(); err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: c.dial, MaxIdleConnsPerHost: 2 * connections,
		// An object that is stored with Content-Encoding: gzip is wanted as it lies.
		DisableCompression: true,
	}
	if c.caBundle != "" {
		authorities := x509.NewCertPool()
		if pem, err := os.ReadFile(c.caBundle); err != nil || !authorities.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("the CA bundle %s is not a readable file of PEM certificates", c.caBundle)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: authorities}
	}
	c.credentials = credentials.New(c.provider)
	// The library's own retries would cover neither a body nor the search for a region.
	c.api, err = minio.NewCore(c.endpoint.Host, &minio.Options{
		Creds: c.credentials, Secure: c.endpoint.Scheme == "https", Region: c.region, Transport: transport, MaxRetries: 1,
	})
	return c, err
}

func (c *client) patience() time.Duration {
	if c.answered.Load() {
		return patience
	}
	return firstPatience
}

func (c *client) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: firstPatience}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return watchedConn{conn, c}, nil
}

// watchedConn fails once no byte has gone either way for too long.
type watchedConn struct {
	net.Conn
	client *client
}

func (w watchedConn) Read(p []byte) (int, error) {
	_ = w.SetDeadline(time.Now().Add(w.client.patience()))
	return w.Conn.Read(p)
}

func (w watchedConn) Write(p []byte) (int, error) {
	_ = w.SetDeadline(time.Now().Add(w.client.patience()))
	return w.Conn.Write(p)
}

// location is a key, or a prefix without its last slash, in a bucket.
type location struct {
	*client
	bucket, key string
}

func locate(path string) (l location, err error) {
	l.bucket, l.key, _ = strings.Cut(strings.TrimPrefix(storage.Clean(path), storage.S3Scheme), "/")
	if s3utils.CheckValidBucketName(l.bucket) != nil {
		return l, errors.New("expected s3://BUCKET/KEY, with a valid name for the bucket")
	}
	l.client, err = connect()
	return l, err
}

func (l location) String() string { return storage.JoinPath(storage.S3Scheme+l.bucket, l.key) }

// prefix is what the keys below l start with.
func (l location) prefix() string {
	if l.key == "" {
		return ""
	}
	return l.key + "/"
}

func (l location) child(name string) location {
	if name != "" {
		l.key = l.prefix() + name
	}
	return l
}

// describe is storage.Describe for an error that may be nil.
func (l location) describe(verb string, err error) error {
	if err == nil {
		return nil
	}
	return storage.Describe(verb, l.String(), err)
}
