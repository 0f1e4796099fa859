package cluster

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"math/big"
	"time"
)

const serverName = "parley-cluster"

// keys is everything that follows from the cluster's secret.
type keys struct {
	tls         *tls.Config
	signing     []byte
	fingerprint string
}

// keysOf makes the same certificate on every node, and trusts that one alone, in both directions.
func keysOf(secret string) (*keys, error) {
	material, err := hkdf.Key(sha256.New, []byte(secret), nil, serverName, 3*32)
	if err != nil {
		return nil, err
	}
	private := ed25519.NewKeyFromSeed(material[:32])
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), DNSNames: []string{serverName},
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(encoded)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	return &keys{signing: material[32:64], fingerprint: hex.EncodeToString(material[64:]), tls: &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{encoded}, PrivateKey: private}}, MinVersion: tls.VersionTLS13,
		RootCAs: trusted, ServerName: serverName, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
	}}, nil
}

// sign binds a value to its key in etcd, so that access to etcd is not enough to join.
func (k *keys) sign(key string, value []byte) []byte {
	mac := hmac.New(sha256.New, k.signing)
	mac.Write(append([]byte(key), 0))
	mac.Write(value)
	return hex.AppendEncode(nil, mac.Sum(nil))
}
