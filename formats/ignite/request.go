package ignite

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/ignite/internal/thin"
	"github.com/mapmm/mapmm/formats/internal/columns"
	"github.com/mapmm/mapmm/internal/text"
)

const (
	scheme      = Name + "://"
	defaultPort = "10800"
)

// IsURL reports whether a descriptor names a cache.
func IsURL(descriptor string) bool {
	return len(descriptor) >= len(scheme) && strings.EqualFold(descriptor[:len(scheme)], scheme)
}

var secret = text.Pattern(`(?i)@|[?&;][\w-]*(pass|pwd|user)[\w-]*=`)

// RefuseSecrets fails for a URL that may hold credentials, and repeats none of it.
// Descriptors are shown, logged and sent to workers.
func RefuseSecrets(descriptor string) error {
	if IsURL(descriptor) && secret().MatchString(descriptor) {
		return fmt.Errorf("an %s URL takes no user or password: set %s and %s, and write any other @ as %%40", scheme, userVariable, passwordVariable)
	}
	return nil
}

// ParseAddress returns that of a node as host:port. The port may be left out.
func ParseAddress(address string) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = strings.Trim(address, "[]"), defaultPort
	}
	_, notIP := netip.ParseAddr(host)
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || host == "" || notIP != nil && strings.ContainsAny(host, ":/@?#%, ") {
		return "", fmt.Errorf("%q is not an address, such as node1:%s", address, defaultPort)
	}
	return net.JoinHostPort(strings.ToLower(host), strconv.Itoa(int(number))), nil
}

// request is what a descriptor asks for. A count that it does not give is formats.Unknown.
type request struct {
	addresses []string
	cacheName string
	// query has the page size 0 unless one is given.
	query   thin.Query
	tls     bool
	timeout time.Duration

	key, field           []string
	columnList           string
	rules                columns.Options
	rows, cols, declared int64
	base                 int64
}

// isPartial reports whether some entries are left out on purpose.
func (r *request) isPartial() bool { return r.query.Local || r.query.Partition != thin.AllPartitions }

func parseRequest(location string, opts formats.Options) (r request, err error) {
	if err := opts.Allow(Name, "field", "columns", "key", "missing", "base", "rows", "cols", "entries", "page-size", "partition", "local", "tls", "timeout"); err != nil {
		return r, err
	}
	if format := cmp.Or(opts["format"], Name); !strings.EqualFold(format, Name) {
		return r, fmt.Errorf("a cache cannot be read with format=%s", format)
	}
	if err := cmp.Or(r.parseLocation(location), r.parseScan(opts), r.parseMatrix(opts)); err != nil {
		return r, err
	}
	if r.query.Local && len(r.addresses) > 1 {
		return r, errors.New("local=true reads what one node holds, so name only one")
	}
	return r, nil
}

func (r *request) parseLocation(location string) (err error) {
	hosts, escaped, _ := strings.Cut(location[min(len(scheme), len(location)):], "/")
	if r.cacheName, err = url.PathUnescape(escaped); err != nil || r.cacheName == "" || !IsURL(location) {
		return fmt.Errorf("expected %shost:%s/CACHE, with %% written as %%25", scheme, defaultPort)
	}
	r.query.Cache = thin.CacheNamed(r.cacheName)
	for host := range strings.SplitSeq(hosts, ",") {
		address, err := ParseAddress(host)
		if err != nil {
			return err
		}
		if !slices.Contains(r.addresses, address) {
			r.addresses = append(r.addresses, address)
		}
	}
	return nil
}

func (r *request) parseScan(opts formats.Options) (err error) {
	pageSize, errPage := within(opts, "page-size", 1, math.MaxInt32)
	partition, errPartition := within(opts, "partition", 0, maxPartitions-1)
	local, errLocal := opts.Choice("local", "true", "false")
	secure, errTLS := opts.Choice("tls", "true", "false")
	r.query.PageSize, r.query.Partition, r.query.Local, r.tls = max(0, pageSize), partition, local == "true", secure == "true"
	if given, ok := opts["timeout"]; ok {
		if r.timeout, err = time.ParseDuration(given); err != nil || r.timeout <= 0 {
			return fmt.Errorf("option timeout=%s must be a time, such as 90s or 5m", given)
		}
	}
	return cmp.Or(errPage, errPartition, errLocal, errTLS)
}

func (r *request) parseMatrix(opts formats.Options) error {
	for _, name := range []string{"key", "field"} {
		if value, given := opts[name]; given && value == "" {
			return fmt.Errorf("option %s= needs a value", name)
		}
	}
	r.key, r.field, r.columnList = split(opts["key"], ","), split(opts["field"], "."), opts["columns"]
	switch {
	case len(r.key) > 2:
		return errors.New("option key= names the field of the row, or those of the row and the column")
	case r.field != nil && r.columnList != "":
		return errors.New("field= names one field that holds a whole row, and columns= one for each column: drop one")
	}
	var errs [5]error
	r.rules, errs[0] = columns.Parse(opts)
	r.rows, errs[1] = opts.Count("rows")
	r.cols, errs[2] = opts.Count("cols")
	r.declared, errs[3] = opts.Count("entries")
	base, err := within(opts, "base", 0, 1)
	r.base, errs[4] = int64(max(0, base)), err
	return cmp.Or(errs[:]...)
}

// within returns -1 for an option that is not given.
func within(opts formats.Options, name string, least, most int32) (int32, error) {
	n, err := opts.Count(name)
	if err != nil || n != formats.Unknown && (n < int64(least) || n > int64(most)) {
		return 0, fmt.Errorf("option %s=%s must be a whole number from %d to %d", name, opts[name], least, most)
	}
	return int32(n), nil
}

func split(list, separator string) (items []string) {
	if list != "" {
		for item := range strings.SplitSeq(list, separator) {
			items = append(items, strings.TrimSpace(item))
		}
	}
	return items
}
