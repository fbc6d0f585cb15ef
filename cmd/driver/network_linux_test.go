package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/testenv"
)

// network is some hosts in network namespaces of their own, on one bridge. Host
// i has the address 10.99.0.i, and host 0 is the bridge's.
type network struct {
	t    *testing.T
	name string
}

func newNetwork(t *testing.T, hosts int) network {
	n := network{t, fmt.Sprint("mapmm-test-", os.Getpid(), "-")}
	for i := range hosts + 1 {
		testenv.Namespace(t, n.host(i))
		if i == 0 {
			n.run(0, "ip link add name bridge0 up type bridge")
			continue
		}
		n.run(0, fmt.Sprintf("ip link add name port%d up master bridge0 type veth peer name eth0 netns %s", i, n.host(i)))
		n.run(i, fmt.Sprintf("ip address add 10.99.0.%d/24 dev eth0", i), "ip link set eth0 up", "ip link set lo up")
		if _, err := exec.LookPath("nft"); err != nil {
			testenv.Missing(t, "nftables is not installed")
		}
		n.run(i, "nft add table inet test", "nft add chain inet test in { type filter hook input priority 0 ; }")
	}
	return n
}

func (n network) host(i int) string { return fmt.Sprint(n.name, i) }

func (n network) on(host int) []string { return []string{"ip", "netns", "exec", n.host(host)} }

func (n network) run(host int, commands ...string) {
	for _, command := range commands {
		output, err := exec.Command("ip", append(n.on(host)[1:], strings.Fields(command)...)...).CombinedOutput()
		require.NoError(n.t, err, "%s: %s", command, output)
	}
}

// cut silently drops all packets between two hosts.
func (n network) cut(a, b int) {
	n.run(a, fmt.Sprintf("nft add rule inet test in ip saddr 10.99.0.%d drop", b))
	n.run(b, fmt.Sprintf("nft add rule inet test in ip saddr 10.99.0.%d drop", a))
}

const driverHost = 1

// heal lets all packets pass again, but for connections to the driver, which is as if behind NAT.
func (n network) heal(hosts ...int) {
	for _, host := range hosts {
		n.run(host, "nft flush chain inet test in")
	}
	n.run(driverHost, "nft add rule inet test in tcp flags & (syn|ack) == syn drop")
}

func TestHostsWithNoSharedFolderSurvivePartitions(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	n, c := newNetwork(t, 3), testenv.NewCluster(t, 0)
	n.heal()
	for host := 2; host <= 3; host++ {
		c.Prefix = append(n.on(host), "env", "MAPMM_KERNEL=portable")
		c.Add("--listen", "0.0.0.0:7946", "--advertise", fmt.Sprint("10.99.0.", host), "--data-dir", t.TempDir())
	}
	first, second := c.Workers[0], c.Workers[1]
	first.Await(t, second.Name, 1)
	// The pieces of the first job's broadcast, and the sums of the second, go from worker to worker.
	broadcast, inner := slowDense.job(t, t.TempDir()), sample{"200x60000 A.npy", "60000x200 B.npy", "", "C.npy"}.job(t, t.TempDir())
	run := func(j job, meanwhile func()) string {
		seats := strings.Count(second.Log(), "job started")
		p := newProcess(t, j.dir, "ip", slices.Concat(n.on(driverHost)[1:], []string{driverBinary(t), "--json"}, j.args, c.Flags())...)
		require.NoError(t, p.Start())
		second.Await(t, "job started", seats+1)
		time.Sleep(200 * time.Millisecond)
		meanwhile()
		p.ends(2 * time.Minute)
		p.succeeds()
		j.check(t)
		return p.stdout.String()
	}

	run(broadcast, func() {
		n.cut(3, driverHost)
		n.cut(3, 2)
	})
	first.Await(t, "worker left", 1)
	n.heal(1, 2, 3)
	first.Await(t, "worker joined", 2)

	report := run(broadcast, func() {
		n.cut(driverHost, 2)
		n.cut(driverHost, 3)
		time.Sleep(8 * time.Second)
		n.heal(1, 2, 3)
	})
	assert.NotContains(t, report, `"retries":0`)

	report = run(inner, func() { n.cut(2, 3) })
	assert.NotContains(t, report, `"retries":0`)
}
