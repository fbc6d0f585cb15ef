package ignite

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/youmark/pkcs8"

	"github.com/mapmm/mapmm/formats/ignite/internal/thin"
)

// Each process has its own, so no descriptor carries a secret or makes a worker read a file.
const (
	userVariable        = "MAPMM_IGNITE_USER"
	passwordVariable    = "MAPMM_IGNITE_PASSWORD"
	tlsVariable         = "MAPMM_IGNITE_TLS"
	authorityVariable   = "MAPMM_IGNITE_CA"
	certificateVariable = "MAPMM_IGNITE_CERT"
	keyVariable         = "MAPMM_IGNITE_KEY"
	keyPasswordVariable = "MAPMM_IGNITE_KEY_PASSWORD"
)

const connectTimeout, replyTimeout = 5 * time.Second, 30 * time.Second

// configFromEnvironment lets a descriptor switch TLS on, but never off.
func configFromEnvironment(secure bool, timeout time.Duration) (config thin.Config, err error) {
	config = thin.Config{
		User: os.Getenv(userVariable), Password: os.Getenv(passwordVariable),
		ConnectTimeout: cmp.Or(timeout, connectTimeout), ReplyTimeout: cmp.Or(timeout, replyTimeout),
	}
	if config.User == "" && config.Password != "" {
		return config, fmt.Errorf("%s is set, but %s is not", passwordVariable, userVariable)
	}
	always, err := strconv.ParseBool(cmp.Or(os.Getenv(tlsVariable), "false"))
	if err != nil {
		return config, fmt.Errorf("%s must be true or false", tlsVariable)
	}
	authority, certificate, key := os.Getenv(authorityVariable), os.Getenv(certificateVariable), os.Getenv(keyVariable)
	if !secure && !always && authority+certificate+key == "" {
		return config, nil
	}
	config.TLS = &tls.Config{}
	if authority != "" {
		if config.TLS.RootCAs, err = readAuthority(authority); err != nil {
			return config, fmt.Errorf("%s: %w", authorityVariable, err)
		}
	}
	if certificate+key != "" {
		pair, err := readPair(certificate, cmp.Or(key, certificate))
		if err != nil {
			return config, fmt.Errorf("cannot use the client certificate in %s and %s: %w", certificateVariable, keyVariable, err)
		}
		config.TLS.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func readAuthority(path string) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	certificates, err := os.ReadFile(path)
	if err == nil && !pool.AppendCertsFromPEM(certificates) {
		err = fmt.Errorf("%s holds no certificate in PEM form", path)
	}
	return pool, err
}

func readPair(certificatePath, keyPath string) (tls.Certificate, error) {
	chain, errChain := os.ReadFile(certificatePath)
	rest, errKey := os.ReadFile(keyPath)
	if err := cmp.Or(errChain, errKey); err != nil {
		return tls.Certificate{}, err
	}
	for {
		var block *pem.Block
		if block, rest = pem.Decode(rest); block == nil {
			return tls.Certificate{}, fmt.Errorf("%s holds no private key in PEM form", keyPath)
		}
		if !strings.HasSuffix(block.Type, "PRIVATE KEY") {
			continue
		}
		plain, err := decrypt(block, []byte(os.Getenv(keyPasswordVariable)))
		if err != nil {
			return tls.Certificate{}, fmt.Errorf("cannot decrypt %s (%w): check %s", keyPath, err, keyPasswordVariable)
		}
		return tls.X509KeyPair(chain, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: plain}))
	}
}

// decrypt takes a key that is plain, in encrypted PKCS #8, or in OpenSSL's older form.
func decrypt(block *pem.Block, password []byte) (plain []byte, err error) {
	defer func() {
		// pkcs8 trusts the sizes in a file.
		if recover() != nil {
			err = errors.New("it is damaged")
		}
	}()
	switch isOld := block.Headers["DEK-Info"] != ""; {
	case !isOld && block.Type != "ENCRYPTED PRIVATE KEY":
		return block.Bytes, nil
	case len(password) == 0:
		return nil, errors.New("it has a password")
	case isOld:
		return x509.DecryptPEMBlock(block, password) //nolint:staticcheck // Such keys are weak, but still in use.
	}
	key, err := pkcs8.ParsePKCS8PrivateKey(block.Bytes, password)
	if err != nil {
		return nil, err
	}
	return x509.MarshalPKCS8PrivateKey(key)
}

// adviseOnDial says which setting may mend a failure to connect.
func adviseOnDial(err error, address string, config thin.Config) error {
	_, unknown := errors.AsType[x509.UnknownAuthorityError](err)
	silent, advice := errors.Is(err, thin.ErrSilent), ""
	switch {
	case thin.StatusOf(err) == thin.StatusLogin && config.User == "":
		return fmt.Errorf("%s asks for a login: set %s and %s", address, userVariable, passwordVariable)
	case thin.StatusOf(err) == thin.StatusLogin:
		return fmt.Errorf("%s refused the user or the password: check %s and %s", address, userVariable, passwordVariable)
	case unknown:
		advice = fmt.Sprintf("; set %s to the file of the authority that signed it", authorityVariable)
	case silent && config.TLS == nil:
		advice = "; if it uses TLS, add tls=true"
	case silent:
		advice = fmt.Sprintf("; if it asks for a client certificate, check %s and %s", certificateVariable, keyVariable)
	case errors.Is(err, thin.ErrNoTLS):
		advice = fmt.Sprintf("; if it has none, drop tls=true, %s and the variables of certificates", tlsVariable)
	}
	return fmt.Errorf("cannot connect to %s: %w%s", address, err, advice)
}
