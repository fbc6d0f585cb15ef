package deploy

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// slurmConfig uses no cgroups, which are the machine's. KillOnBadExit and WaitTime
// are as on a site that ends a step with its first task.
const slurmConfig = `ClusterName=test
SlurmctldHost=node1(10.99.0.1)
SlurmUser=root
AuthInfo=socket=DIR/munge.socket
StateSaveLocation=DIR/state
SlurmctldPidFile=DIR/slurmctld.pid
SlurmdPidFile=DIR/%n.pid
SlurmdSpoolDir=DIR/%n
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
MessageTimeout=60
KillOnBadExit=1
WaitTime=1
NodeName=node1 NodeAddr=10.99.0.1 CPUs=16 RealMemory=16000
NodeName=node2 NodeAddr=10.99.0.2 CPUs=16 RealMemory=16000
PartitionName=all Nodes=ALL Default=YES DefMemPerCPU=512
`

// slurm is a cluster of two nodes, each in a network namespace of its own.
type slurm struct {
	dir        string
	namespaces [2]string
	// login runs commands as a user who is not root.
	login place
}

const slurmUser = "65534"

func startSlurm(t *testing.T) slurm {
	s := slurm{dir: publicDir(t)}
	var hosts [2]place
	for i := range hosts {
		hosts[i], s.namespaces[i] = newHost(t)
	}
	hosts[0].run(t, "ip", "link", "add", "eth0", "type", "veth", "peer", "name", "eth0", "netns", s.namespaces[1])
	config := "SLURM_CONF=" + write(t, s.path("slurm.conf"), strings.ReplaceAll(slurmConfig, "DIR", s.dir))
	// slurmd wants some plugin, and this one does nothing until it is used.
	write(t, s.path("cgroup.conf"), "CgroupPlugin=cgroup/v1\n")
	names := write(t, s.path("hosts"), "127.0.0.1 localhost\n10.99.0.1 node1\n10.99.0.2 node2\n")
	// When a daemon is killed, so are all that it started: they have a PID namespace of their own.
	daemon := func(i int, args ...string) {
		hosts[i].then("env", config, "unshare", "--uts", "--pid", "--kill-child", "--mount-proc", "bash", "-ec",
			`hostname "$0"; mount --bind "$1" /etc/hosts; "${@:2}"; exit`, fmt.Sprint("node", i+1), names).start(t, args...)
	}

	require.NoError(t, os.WriteFile(s.path("munge.key"), []byte(rand.Text()+rand.Text()), 0o600))
	daemon(0, "munged", "--foreground", "--key-file", s.path("munge.key"), "--socket", s.path("munge.socket"),
		"--pid-file", s.path("munge.pid"), "--seed-file", s.path("munge.seed"))
	here.await(t, "munge", "--no-input", "--socket", s.path("munge.socket"))
	for i, host := range hosts {
		host.run(t, "ip", "address", "add", fmt.Sprintf("10.99.0.%d/24", i+1), "dev", "eth0")
		host.run(t, "ip", "link", "set", "eth0", "up")
	}
	hosts[0].run(t, "ip", "link", "property", "add", "dev", "eth0", "altname", "fast0")
	daemon(0, "slurmctld", "-D")
	for i := range hosts {
		daemon(i, "slurmd", "-D")
	}

	install(t, s.path("my programs"))
	here.run(t, "install", "mapmm.sbatch", s.dir)
	s.login = hosts[0].then("setpriv", "--reuid", slurmUser, "--regid", slurmUser, "--clear-groups",
		"env", config, "PATH="+s.path("my programs")+":"+os.Getenv("PATH"))
	await(t, "both nodes", func() bool {
		states, _ := s.login.try(t, "sinfo", "--noheader", "--format", "%D %t")
		return states == "2 idle\n"
	})
	return s
}

func (s slurm) path(name string) string { return filepath.Join(s.dir, name) }

// processes returns the ids of a job's processes on a node, by their names.
func (s slurm) processes(t *testing.T, node int, job string) map[string]int {
	found := map[string]int{}
	for id := range strings.FieldsSeq(here.run(t, "ip", "netns", "pids", s.namespaces[node])) {
		if strings.Contains("\x00"+contents("/proc", id, "environ"), "\x00SLURM_JOB_ID="+job+"\x00") {
			found[strings.TrimSpace(contents("/proc", id, "comm"))], _ = strconv.Atoi(id)
		}
	}
	return found
}
