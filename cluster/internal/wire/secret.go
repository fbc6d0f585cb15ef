package wire

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
)

var errWrongKey = errors.New("it has a different cluster key; give the same --key-file to the driver and to every worker")

// Derive returns a 32-byte key for one purpose.
func Derive(secret []byte, purpose string) ([]byte, error) {
	return hkdf.Key(sha256.New, secret, nil, "mapmm "+purpose, 32)
}

// NewTLS returns the settings of both ends. All holders of the secret derive the
// same key pair, and accept only a peer that proves to have it; so no names,
// clocks or authorities are involved.
func NewTLS(secret []byte) (*tls.Config, error) {
	seed, err := Derive(secret, "tls")
	if err != nil {
		return nil, err
	}
	// P-256 comes with its tables, which Ed25519 would take a millisecond of each job to make.
	seed[0] &= 0x7f // The scalar must be below the order of the curve.
	private, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), seed)
	if err != nil {
		return nil, err
	}
	public := &private.PublicKey
	template := &x509.Certificate{}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		NextProtos:             []string{"http/1.1"},
		Certificates:           []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		ClientAuth:             tls.RequireAnyClientCert,
		SessionTicketsDisabled: true,
		// Bulk data gains nothing from starting with small records.
		DynamicRecordSizingDisabled: true,
		// This skips the search for an authority only. The handshake still checks that
		// the peer owns its certificate's key, and VerifyConnection that it is ours.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !public.Equal(state.PeerCertificates[0].PublicKey) {
				return errWrongKey
			}
			return nil
		},
	}, nil
}
