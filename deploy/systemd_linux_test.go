package deploy

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mapmm/mapmm/internal/testenv"
)

const unitFile = "mapmm-worker.service"

func TestSystemdAcceptsTheUnit(t *testing.T) {
	needs(t, "systemd-analyze")
	verify := func(unit string) string {
		// It looks for the program.
		unit = strings.Replace(unit, "/usr/local/bin/worker", testenv.Program(t, "cmd/worker"), 1)
		output, status := here.try(t, "systemd-analyze", "verify", write(t, filepath.Join(t.TempDir(), unitFile), unit))
		assert.Zero(t, status, output)
		return output
	}
	// A wrong line is only a warning, and so are the faults of the machine's own units.
	assert.NotContains(t, verify(contents(unitFile)), unitFile)
	assert.Contains(t, verify(strings.Replace(contents(unitFile), "Restart=", "Restarts=", 1)), unitFile)
}

func TestTheUnitsCommandServesAJob(t *testing.T) {
	needs(t, "ip", "unshare")
	unit := map[string]string{}
	for line := range strings.Lines(contents(unitFile)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		unit[name] = value
	}
	const user, credentials, data = "999", "/run/credentials", "/srv/mapmm"
	host, _ := newHost(t)
	j := newJail(t)
	name, _, _ := strings.Cut(unit["LoadCredential"], ":")
	key := filepath.Join(credentials, name)
	j.give(t, credentials, user)
	here.run(t, j.path("/usr/local/bin/driver"), "keygen", j.path(key))
	for _, dir := range []string{credentials, data, "/var/cache/" + unit["CacheDirectory"]} {
		j.give(t, dir, user)
	}
	want := operands(t, j.path(data, "X.npy"), j.path(data, "W.npy"))

	command := os.Expand(unit["ExecStart"], func(name string) string { return map[string]string{"CREDENTIALS_DIRECTORY": credentials}[name] })
	service := func(setting string) place {
		return j.enter(host, user, "/", append(strings.Fields(unit["Environment"]), setting)...).then(strings.Fields(command)...)
	}
	worker := service("MAPMM_ADVERTISE=127.0.0.1").start(t)
	driver := j.enter(host, user, data, "MAPMM_KEY_FILE="+key, "MAPMM_CLUSTER=127.0.0.1").then("driver")
	driver.await(t, "status")
	assert.Contains(t, driver.run(t, "multiply", "X.npy", "W.npy", "-o", "Y.npy", "--json"), `"notes":[]`, "the worker reaches the files")
	requireFile(t, want, j.path(data, "Y.npy"))
	worker.stop(t)

	_, status := service("MAPMM_MEMORY=plenty").try(t)
	assert.Equal(t, unit["RestartPreventExitStatus"], strconv.Itoa(status))
}
