// Package ignite owns caches of Apache Ignite 2 as sources, which are named as
// in "ignite://host:10800/CACHE?field=features". Keys are indices: of a dense
// row or, in pairs, of a sparse cell. Credentials come only from the environment.
package ignite

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/ignite/internal/thin"
	"github.com/mapmm/mapmm/internal/spill"
)

// Name is the format's, and the scheme of its URLs.
const Name = "ignite"

// Opener opens caches. It connects only to nodes that a URL or Allowed names,
// and never to an address that a server advertises.
type Opener struct {
	// Scratch is the folder where a large partition waits until all of it has come.
	Scratch string
	// Confined is for a process that opens the URLs of others: it connects only
	// to the Allowed nodes, as ParseAddress gives them, and only if a URL names one.
	Confined bool
	Allowed  []string
}

// source is a formats.Served.
type source struct {
	info formats.Info
	request
	nodes *nodes
	// entries is the server's count of the whole cache, when it was opened.
	entries    int64
	partitions []cachePartition
	layout     layout
	identity   string
	scratch    *spill.Store
}

// Open takes a URL without its query, and the options from that.
func (o Opener) Open(ctx context.Context, url string, opts formats.Options) (formats.Source, error) {
	if err := RefuseSecrets(url); err != nil {
		return nil, err
	}
	s := &source{info: formats.Info{Name: url, Format: Name}, scratch: spill.NewStore(o.Scratch, 0)}
	if err := s.open(ctx, o, opts); err != nil {
		_ = s.Close()
		return nil, s.named(err)
	}
	return s, nil
}

func (s *source) open(ctx context.Context, o Opener, opts formats.Options) (err error) {
	if s.request, err = parseRequest(s.info.Name, opts); err != nil {
		return err
	}
	named, others, err := o.reachable(s.addresses)
	if err != nil {
		return err
	}
	config, err := configFromEnvironment(s.tls, s.timeout)
	if err != nil {
		return err
	}
	if s.nodes, err = dialNodes(ctx, config, named, others); err != nil {
		return err
	}
	if err := s.nodes.use(ctx, thin.NodeID{}, 0, func(conn *thin.Conn) error { return s.examine(ctx, conn) }); err != nil {
		return err
	}
	return s.describe()
}

// examine learns all that is known before a scan.
func (s *source) examine(ctx context.Context, conn *thin.Conn) (err error) {
	if s.entries, err = conn.Count(ctx, s.query.Cache); err != nil {
		return err
	}
	if s.partitions, err = listPartitions(ctx, conn, s.query.Cache); err != nil {
		return err
	}
	s.nodes.keepCluster(s.partitions)
	if s.layout, err = s.sample(ctx, conn); err != nil {
		return err
	}
	// The owner of a partition tells one cluster from another, whichever node was asked.
	witness := conn.Node
	if len(s.partitions) > 0 && !s.query.Local {
		witness = cmp.Or(s.partitions[0].owner, witness)
	}
	s.identity = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%x %d %#v", witness, s.entries, s.layout.reading)))
	return nil
}

func (s *source) named(err error) error {
	if thin.StatusOf(err) == thin.StatusNoCache {
		return fmt.Errorf("%s: there is no cache %q; case matters, and that of the SQL table T is SQL_PUBLIC_T", s.info.Name, s.cacheName)
	}
	return fmt.Errorf("%s: %w", s.info.Name, err)
}

func (s *source) Info() formats.Info { return s.info }

// Identity implements formats.Served.
func (s *source) Identity() string { return s.identity }

// Verify has nothing to go by: a cache has no version. Finish notices entries that came or went.
func (s *source) Verify() error { return nil }

func (s *source) Close() error {
	if s.nodes != nil {
		s.nodes.close()
	}
	return nil
}

// Labels implements formats.Labeled.
func (s *source) Labels(context.Context) (labels formats.Labels) {
	if len(s.layout.columns) > 0 && !s.info.Sparse {
		labels.Cols = formats.ListNames(s.layout.columns)
	}
	return labels
}
