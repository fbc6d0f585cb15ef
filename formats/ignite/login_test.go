package ignite_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/internal/ignitetest"
	"github.com/mapmm/mapmm/internal/testenv"
	"github.com/mapmm/mapmm/internal/text/texttest"
)

const password = "s3cr3t"

var justOne = [][]float64{{1}}

func TestLogin(t *testing.T) {
	for _, older := range []int{0, 6} {
		c := with(&cluster{User: "ada", Password: password, Older: older}, 1, entry(0, 1)).Start(t)
		t.Setenv("MAPMM_IGNITE_USER", "")
		t.Setenv("MAPMM_IGNITE_PASSWORD", "")
		requireError(t, "asks for a login: set MAPMM_IGNITE_USER and MAPMM_IGNITE_PASSWORD", c.URL("c"))
		t.Setenv("MAPMM_IGNITE_PASSWORD", "wrong")
		requireError(t, "but MAPMM_IGNITE_USER is not", c.URL("c"))
		t.Setenv("MAPMM_IGNITE_USER", "ada")
		requireError(t, "refused the user or the password", c.URL("c"))
		t.Setenv("MAPMM_IGNITE_PASSWORD", password)
		requireRows(t, justOne, c.URL("c"))
	}
}

func TestNoErrorHasThePassword(t *testing.T) {
	t.Setenv("MAPMM_IGNITE_USER", "ada")
	t.Setenv("MAPMM_IGNITE_PASSWORD", password)
	c := with(&cluster{Tamper: func(r request, reply *reply) {
		if r.Op == ignitetest.Count {
			reply.Status, reply.Message = 1012, "denied for ada/"+password
		}
	}}, 1).Start(t)
	at := c.Addresses[0] + "/c"
	for _, url := range []string{at, "ada:" + password + "@" + at, "ada:" + password + "/?=@" + at, at + "?password=" + password + "%", at + "?tls=true&PWD=" + password} {
		_, errRead := read(t, "ignite://"+url)
		_, errWrite := all.Target("IGNITE://" + url)
		for _, err := range []error{errRead, errWrite} {
			require.Error(t, err)
			assert.NotContains(t, err.Error(), password)
		}
	}
}

// identity is a certificate that is its own authority.
type identity struct {
	pair             tls.Certificate
	certificate, key string
}

func newIdentity(t *testing.T, ip string) identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.ParseIP(ip)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	plain, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	file := func(kind string, data []byte) string {
		return texttest.File(t, "x.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data})))
	}
	return identity{tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: key}, file("CERTIFICATE", certificate), file("PRIVATE KEY", plain)}
}

func serveTLS(t *testing.T, server identity, config *tls.Config) *cluster {
	config.Certificates = []tls.Certificate{server.pair}
	return with(&cluster{TLS: config}, 1, entry(0, 1)).Start(t)
}

func TestTLS(t *testing.T) {
	server, misnamed := newIdentity(t, "127.0.0.1"), newIdentity(t, "127.0.0.9")
	c, plain := serveTLS(t, server, &tls.Config{}), with(&cluster{}, 1).Start(t)
	requireError(t, "if it uses TLS, add tls=true", c.URL("c"))
	requireError(t, "set MAPMM_IGNITE_CA", c.URL("c?tls=true"))
	requireError(t, "does not answer in TLS", plain.URL("c?tls=true"))
	t.Setenv("MAPMM_IGNITE_TLS", "true")
	requireError(t, "does not answer in TLS", plain.URL("c?tls=false"))
	t.Setenv("MAPMM_IGNITE_TLS", "")
	t.Setenv("MAPMM_IGNITE_CA", server.certificate)
	requireRows(t, justOne, c.URL("c"))
	t.Setenv("MAPMM_IGNITE_CA", misnamed.certificate)
	requireError(t, "valid for 127.0.0.9", serveTLS(t, misnamed, &tls.Config{}).URL("c"))
	t.Setenv("MAPMM_IGNITE_CA", server.key)
	requireError(t, "holds no certificate", c.URL("c"))
}

func TestClientCertificate(t *testing.T) {
	server, client, trusted := newIdentity(t, "127.0.0.1"), newIdentity(t, "127.0.0.1"), x509.NewCertPool()
	trusted.AppendCertsFromPEM([]byte(texttest.Content(t, client.certificate)))
	url := serveTLS(t, server, &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: trusted}).URL("c")
	t.Setenv("MAPMM_IGNITE_CA", server.certificate)
	requireError(t, "if it asks for a client certificate", url)
	t.Setenv("MAPMM_IGNITE_CERT", texttest.File(t, "both.pem", texttest.Content(t, client.certificate)+texttest.Content(t, client.key)))
	requireRows(t, justOne, url)

	if _, err := exec.LookPath("openssl"); err != nil {
		testenv.Missing(t, "no openssl to encrypt a key")
	}
	t.Setenv("MAPMM_IGNITE_CERT", client.certificate)
	for _, form := range [][]string{{"pkcs8", "-topk8"}, {"ec", "-aes256"}} {
		encrypted, err := exec.Command("openssl", append(form, "-in", client.key, "-passout", "pass:"+password)...).Output()
		require.NoError(t, err)
		t.Setenv("MAPMM_IGNITE_KEY", texttest.File(t, "key.pem", string(encrypted)))
		t.Setenv("MAPMM_IGNITE_KEY_PASSWORD", "")
		requireError(t, "(it has a password): check MAPMM_IGNITE_KEY_PASSWORD", url)
		t.Setenv("MAPMM_IGNITE_KEY_PASSWORD", "wrong")
		requireError(t, "cannot use the client certificate", url)
		t.Setenv("MAPMM_IGNITE_KEY_PASSWORD", password)
		requireRows(t, justOne, url)
	}
}
