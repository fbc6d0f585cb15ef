package deploy

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/testenv"
)

// startAPIServer returns kubectl, in a namespace that has the restricted Pod Security level.
func startAPIServer(t *testing.T) place {
	host, _ := newHost(t)
	dir, token := t.TempDir(), rand.Text()
	host.start(t, "etcd", "--data-dir", filepath.Join(dir, "etcd"), "--unsafe-no-fsync",
		"--listen-client-urls=http://127.0.0.1:2379", "--advertise-client-urls=http://127.0.0.1:2379", "--listen-peer-urls=http://127.0.0.1:2380")
	signing := filepath.Join(dir, "signing.key")
	here.run(t, "openssl", "ecparam", "-genkey", "-name", "prime256v1", "-noout", "-out", signing)
	host.start(t, "kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24", "--cert-dir", dir,
		"--token-auth-file", write(t, filepath.Join(dir, "tokens"), token+",test,test,system:masters\n"),
		"--service-account-issuer=test", "--service-account-key-file", signing, "--service-account-signing-key-file", signing)
	kubectl := host.then("env", "HOME="+dir, "kubectl", "--server=https://127.0.0.1:6443", "--token", token,
		"--certificate-authority", filepath.Join(dir, "apiserver.crt"), "--namespace=mapmm", "--warnings-as-errors")
	kubectl.await(t, "get", "--raw", "/readyz")
	kubectl.run(t, "create", "namespace", "mapmm")
	kubectl.run(t, "label", "namespace", "mapmm", "pod-security.kubernetes.io/enforce=restricted", "pod-security.kubernetes.io/warn=restricted")
	// No controller runs that would make it.
	kubectl.run(t, "create", "serviceaccount", "default")
	return kubectl
}

// object is what the tests read of any kind of object.
type object struct {
	Kind     string
	Metadata struct{ Name string }
	Data     map[string][]byte
	Spec     struct {
		ClusterIP string
		Selector  json.RawMessage
		Template  struct {
			Metadata struct{ Labels json.RawMessage }
			Spec     json.RawMessage
		}
	}
}

// dryRun returns objects by kind, as the server would store them.
func dryRun(t *testing.T, kubectl place, args ...string) map[string]object {
	output := kubectl.then("create").then(args...).run(t, "--dry-run=server", "-o", "json")
	objects := map[string]object{}
	for stream := json.NewDecoder(strings.NewReader(output)); stream.More(); {
		var o object
		require.NoError(t, stream.Decode(&o), output)
		objects[o.Kind] = o
	}
	return objects
}

func TestKubernetes(t *testing.T) {
	needs(t, "ip", "unshare", "openssl", "etcd", "kube-apiserver", "kubectl")
	key := filepath.Join(t.TempDir(), "cluster.key")
	here.run(t, testenv.Program(t, "cmd/driver"), "keygen", key)
	kubectl := startAPIServer(t)
	objects := dryRun(t, kubectl, "-f", "kubernetes")
	objects["Secret"] = dryRun(t, kubectl, "secret", "generic", "mapmm-key", "--from-file", key)["Secret"]

	// The level only warns of a template. It is enforced on pods.
	podOf := func(kind string) string {
		return fmt.Sprintf(`{"apiVersion":"v1","kind":"Pod","metadata":{"name":"pod"},"spec":%s}`, objects[kind].Spec.Template.Spec)
	}
	file := func(text string) string { return write(t, filepath.Join(t.TempDir(), "manifest"), text) }
	t.Run("the pods are admitted", func(t *testing.T) {
		assert.Contains(t, dryRun(t, kubectl, "-f", file(podOf("Deployment")), "-f", file(podOf("Job"))), "Pod")
	})

	t.Run("broken manifests are refused", func(t *testing.T) {
		workers, job := contents("kubernetes/workers.yaml"), contents("kubernetes/job.yaml")
		for _, c := range []struct{ manifest, right, wrong, complaint string }{
			{workers, "livenessProbe", "livelinessProbe", "unknown field"},
			{workers, "memory: 6Gi", "memory: 9Gi", "must be less than or equal to memory limit"},
			{job, "allowPrivilegeEscalation: false", "allowPrivilegeEscalation: true", `would violate PodSecurity "restricted`},
			{podOf("Deployment"), `"runAsNonRoot": true`, `"runAsNonRoot": false`, `forbidden: violates PodSecurity "restricted`},
		} {
			output, status := kubectl.try(t, "create", "--dry-run=server", "-f", file(strings.Replace(c.manifest, c.right, c.wrong, 1)))
			assert.NotZero(t, status, c.wrong)
			assert.Contains(t, output, c.complaint)
		}
	})

	t.Run("the commands run a job", func(t *testing.T) { runPods(t, objects) })
}

func runPods(t *testing.T, objects map[string]object) {
	n := newNode(t, objects)
	service, deployment := objects["Service"], objects["Deployment"]
	assert.Equal(t, "None", service.Spec.ClusterIP)
	assert.JSONEq(t, string(service.Spec.Selector), string(deployment.Spec.Template.Metadata.Labels))

	job := n.mount(t, objects["Job"])
	find, driver := job.InitContainers[0], job.Containers[0]
	want := operands(t, n.path(driver.WorkingDir, "X.npy"), n.path(driver.WorkingDir, "W.npy"))
	output, status := n.inside(t, job, find, "127.0.0.9").try(t, find.Command...)
	assert.Equal(t, 1, status, "the job's pod is first, and has to be tried again: %s", output)

	pod := n.mount(t, deployment)
	worker := pod.Containers[0]
	var workers []process
	var hosts []string
	addresses := []string{"127.0.0.2", "::1"}
	for _, address := range addresses {
		container := n.inside(t, pod, worker, address)
		workers = append(workers, container.start(t, expand(worker.Command, worker.variables(t, address))...))
		// A worker is in the service's name only once it is ready, so it must get ready alone.
		container.await(t, worker.ReadinessProbe.Exec.Command...)
		hosts = append(hosts, address+" "+service.Metadata.Name+"\n")
	}
	write(t, n.path("/etc/hosts"), strings.Join(hosts, ""))
	await(t, "the workers to meet", func() bool {
		return strings.Contains(workers[0].output(), "worker joined") && strings.Contains(workers[1].output(), "worker joined")
	})
	assert.Contains(t, workers[0].output(), fmt.Sprintf(`"threads":4,"memory_bytes":%d`, int64(6<<30)))

	n.inside(t, job, find, "127.0.0.9").run(t, find.Command...)
	output = n.inside(t, job, driver, "127.0.0.9").then(driver.Command...).run(t, "--json")
	assert.Equal(t, 2, strings.Count(output, `"bytes_received"`), output)
	assert.Contains(t, output, `"notes":[]`, "the workers reach the files")
	requireFile(t, want, n.path(driver.WorkingDir, "Y.npy"))

	alive := func(i int) bool {
		_, status := n.inside(t, pod, worker, addresses[i]).try(t, worker.LivenessProbe.Exec.Command...)
		return status == 0
	}
	require.NoError(t, workers[0].Process.Kill())
	assert.True(t, alive(1), "one worker's death must not restart another")
	assert.False(t, alive(0))
	workers[1].stop(t)
}
