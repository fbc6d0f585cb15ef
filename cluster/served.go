package cluster

import (
	"errors"
	"net/netip"
	"slices"

	"github.com/mapmm/mapmm/cluster/internal/schedule"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/partition"
)

// identity is empty unless a server holds the matrix.
func (mx *matrix) identity() string {
	if served, ok := mx.Source().(formats.Served); ok {
		return served.Identity()
	}
	return ""
}

// near returns the members on the host that has the middle one of some splits.
func (mx *matrix) near(splits []partition.Split) (members []schedule.WorkerID) {
	served, ok := mx.Source().(formats.Served)
	if !ok {
		return nil
	}
	var hosts []netip.Addr
	for _, host := range served.Hosts(splits[len(splits)/2]) {
		if ip, err := netip.ParseAddr(host); err == nil {
			hosts = append(hosts, ip.WithZone(""))
		}
	}
	mx.x.mu.Lock()
	defer mx.x.mu.Unlock()
	for _, m := range mx.x.live() {
		if address, err := netip.ParseAddrPort(m.Address); err == nil && slices.Contains(hosts, address.Addr().WithZone("")) {
			members = append(members, m.id)
		}
	}
	return members
}

// lookAtServer fails unless the worker may connect, and finds what the driver found.
func (s *seat) lookAtServer(number int, file shownFile) error {
	_, _ = s.proofs.of(number).get(func() (proof, error) { return proof{s.worker.roots, file.Descriptor}, nil })
	source, err := s.open(number)
	if served, ok := source.(formats.Served); err == nil && (!ok || served.Identity() != file.Identity) {
		return errors.New("the worker finds another matrix under that name")
	}
	return err
}
