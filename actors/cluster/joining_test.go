package cluster_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	etcdclient "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/chaos"
	"github.com/parley/parley/testkit/etcd"
	"github.com/parley/parley/testkit/postgres"
)

func TestASingleNodeAndAClusterNeverShareADatabase(t *testing.T) {
	r := newRig(t, 1, patient)
	alone, joining := NewWorld(t), NewWorld(t)
	alone.Database = postgres.Database(t)
	single := alone.Launch("").Ready()
	joining.Database, alone.Database = alone.Database, r.Database
	joining.Configure(fmt.Sprintf("cluster: {etcd: [%q], listen: %q, secret: %s}", r.Etcd.URL, FreeAddress(t), chaos.ClusterSecret))

	for _, latecomer := range []*Process{alone.Launch(""), joining.Launch("")} {
		wantRefused(t, latecomer, "another Parley process is using this database")
	}
	r.nodes[0].As("ada").Say("hi").Want("chunk done")
	gate := single.As("ada").Say(archive).Gate()

	single.Stop()
	joining.Launch("").Ready().As("ada").Execute(JSON{"pendingTurnId": gate, "confirmed": true}).Finish().Want("tool_start tool_result chunk done")
}

func TestNodesProveThemselvesToAGuardedEtcd(t *testing.T) {
	t.Parallel()
	const password = "the-password-of-parley"
	w, plain, secure := NewWorld(t, patient), FreeAddress(t), "https://"+FreeAddress(t)
	w.Database = postgres.Database(t)
	cert, key := selfSigned(t, w.Dir)
	server := etcd.New(t, plain, FreeAddress(t), "--listen-client-urls", "http://"+plain+","+secure, "--bcrypt-cost", "4",
		"--cert-file", cert, "--key-file", key, "--trusted-ca-file", cert, "--client-cert-auth")
	requirePasswords(t, server, password)
	launch := func(password string) *Process {
		return w.Configure(fmt.Sprintf("cluster: {etcd: [%q], listen: %q, secret: %s, etcd_auth: {username: parley, password: %s, ca: %s, cert: %[5]s, key: %s}}",
			secure, FreeAddress(t), chaos.ClusterSecret, password, filepath.Base(cert), key)).Launch("")
	}

	mistaken := launch("a-mistaken-password")
	wantRefused(t, mistaken, "invalid user ID or password")
	Lacks(t, "the log", mistaken.Log(), "a-mistaken-password")

	// The first node must log in again to hear of the second, since a new password voids its token, as a crash of etcd may.
	first := launch(password).Ready()
	root := etcdAs(t, server, "root")
	if _, err := root.UserChangePassword(t.Context(), "parley", password); err != nil {
		t.Fatal(err)
	}
	server.Kill()
	server.Start()
	second := launch(password)
	chaos.Balanced(t, first, second)
	second.As("ada").Chat(say(chaos.OwnedBy(first)[0], "hi")).Finish().Want("chunk done")
	Lacks(t, "the logs", first.Log()+second.Log(), password)
}

// etcdAs connects as a user whose password is their name, or as nobody.
func etcdAs(t *testing.T, server *etcd.Server, user string) *etcdclient.Client {
	client, err := etcdclient.New(etcdclient.Config{Endpoints: []string{server.URL}, Username: user, Password: user, DialTimeout: Patience, Logger: zap.NewNop()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// requirePasswords turns etcd's authentication on, with a user "parley" who may touch only the keys under /parley/.
func requirePasswords(t *testing.T, server *etcd.Server, password string) {
	c, ctx := etcdAs(t, server, ""), t.Context()
	must := func(_ any, err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	for user, password := range map[string]string{"root": "root", "parley": password} {
		must(c.UserAdd(ctx, user, password))
		must(c.RoleAdd(ctx, user))
		must(c.UserGrantRole(ctx, user, user))
	}
	must(c.RoleGrantPermission(ctx, "parley", "/parley/", etcdclient.GetPrefixRangeEnd("/parley/"), etcdclient.PermissionType(etcdclient.PermReadWrite)))
	must(c.AuthEnable(ctx))
}

// selfSigned writes a certificate for loopback that is its own authority. It has no common name, which etcd would take for a user.
func selfSigned(t *testing.T, dir string) (certFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true}
	write := func(name, kind string, der []byte, err error) string {
		path := filepath.Join(dir, name)
		if err := errors.Join(err, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)); err != nil {
			t.Fatal(err)
		}
		return path
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	certFile = write("cert.pem", "CERTIFICATE", der, err)
	der, err = x509.MarshalPKCS8PrivateKey(key)
	return certFile, write("key.pem", "PRIVATE KEY", der, err)
}
