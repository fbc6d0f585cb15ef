package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/hashicorp/go-sockaddr"
)

// ParseAddress returns an address as host:port. The port may be left out, and is then 7946.
func ParseAddress(text string) (string, error) {
	_, defaultPort, _ := net.SplitHostPort(DefaultAddress)
	return withPort(text, defaultPort)
}

func withPort(text, defaultPort string) (string, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = strings.Trim(text, "[]"), defaultPort
	}
	_, notIP := netip.ParseAddr(host)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || text == "" || notIP != nil && strings.ContainsAny(host, ":/@?#%, ") {
		return "", fmt.Errorf("%q is not an address, such as node1:7946", text)
	}
	return net.JoinHostPort(host, port), nil
}

// advertised returns where others reach a worker that is bound to an address.
func advertised(bound netip.AddrPort, given string) (netip.AddrPort, error) {
	if given == "" && bound.Addr().IsUnspecified() {
		private, _ := sockaddr.GetPrivateIP()
		public, _ := sockaddr.GetPublicIP()
		if given = cmp.Or(private, public); given == "" {
			return bound, errors.New("cannot tell this machine's address; listen on one address, or give one to advertise")
		}
	}
	if given != "" {
		text, err := withPort(given, strconv.Itoa(int(bound.Port())))
		if err != nil {
			return bound, err
		}
		resolved, err := net.ResolveTCPAddr("tcp", text)
		if err != nil {
			return bound, fmt.Errorf("cannot advertise %s: %w", given, err)
		}
		if bound = resolved.AddrPort(); !bound.IsValid() || bound.Addr().Unmap().IsUnspecified() {
			return bound, fmt.Errorf("cannot advertise %s: it names no host", given)
		}
	}
	return netip.AddrPortFrom(bound.Addr().Unmap(), bound.Port()), nil
}
