//go:build integration

package etcd

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/systole/systole/fuzz/clustertest"
	"github.com/systole/systole/fuzz/clustertest/etcdtest"
	"github.com/systole/systole/impl/rpc/clusterkey"
)

// refusals maps part of an error to the change of a good Config that causes it.
type refusals map[string]func(*Config)

// check also sees that each refusal leaves etcd and the folder alone.
func (r refusals) check(t *testing.T, e *etcdtest.Etcd, good Config, folder string) {
	keys, files := e.Keys(), tree(t, folder)
	for want, spoil := range r {
		config := good
		spoil(&config)
		_, err := Connect(t.Context(), config)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "s3cret")
		t.Log(err)
	}
	require.Equal(t, keys, e.Keys())
	require.Equal(t, files, tree(t, folder))
}

// hurried is for a change that only running out of patience exposes.
func hurried(spoil func(*Config)) func(*Config) {
	return func(c *Config) {
		spoil(c)
		c.patience = 500 * time.Millisecond
	}
}

func TestAnotherClustersPartsAreRefused(t *testing.T) {
	t.Parallel()
	e, top := etcdtest.Start(t, 1, quick...), t.TempDir()
	good, other := newConfig(t, e), newConfig(t, e)
	good.Shared, other.Shared, other.Prefix = place(t, top+"/good"), place(t, top+"/other"), "/other"
	join(t, good)
	join(t, other)
	e.Put("/registry/pods", []byte("x"))
	e.Put("/newer/cluster", []byte(`{"systole":2,"token":[]}`))
	e.Put("/foreign/cluster", []byte("ours"))
	require.NoError(t, os.WriteFile(top+"/file", nil, 0o600))
	second := etcdtest.Start(t, 1, quick...)
	refusals{
		"belongs to a cluster whose key has the fingerprint": func(c *Config) { c.Prefix = other.Prefix },
		"copy that cluster's key here":                       func(c *Config) { c.Key = clusterkey.Generate() },
		"/other is not the shared folder of the cluster":     func(c *Config) { c.Shared = other.Shared },
		"/typo is not the shared folder of the cluster":      func(c *Config) { c.Shared = place(t, top+"/typo") },
		"is the shared folder of another cluster":            func(c *Config) { c.Prefix = "/unused" },
		"in the etcd cluster":                                func(c *Config) { c.URLs = second.URLs() },
		`such as "/registry/pods"`:                           func(c *Config) { c.Prefix = "/registry" },
		"use a newer Systole":                                func(c *Config) { c.Prefix = "/newer" },
		"is not Systole's":                                   func(c *Config) { c.Prefix = "/foreign" },
		"cannot write to the shared folder":                  func(c *Config) { c.Prefix, c.Shared = "/unused", place(t, top+"/file") },
		"connection refused":                                 hurried(func(c *Config) { c.URLs = []string{clustertest.ReserveAddress(t)} }),
		"cannot hold a user or a password":                   func(c *Config) { c.URLs = []string{"http://me:s3cret@127.0.0.1:1"} },
		"is not a URL of etcd":                               func(c *Config) { c.URLs = []string{e.Members[0].URL + "/prefix"} },
		"mix http and https":                                 func(c *Config) { c.URLs = append(e.URLs(), "https://127.0.0.1:1") },
		"is empty":                                           func(c *Config) { c.URLs = []string{" "} },
		"whole seconds":                                      func(c *Config) { c.Lease = 2500 * time.Millisecond },
	}.check(t, e, good, top)
	require.Empty(t, second.Keys())

	require.NoError(t, os.Symlink(top+"/good", top+"/mounted"))
	typed := good
	typed.URLs = []string{clustertest.ReserveAddress(t), " " + e.Members[0].URL + "/ ", ""}
	typed.Prefix, typed.Shared = good.Prefix+"/", place(t, top+"/mounted")
	require.Equal(t, join(t, good).identity, join(t, typed).identity)
	info, err := os.Stat(top + "/good/systole-shared")
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o700), info.Mode().Perm())

	e.Ctl("del", "--prefix", good.Prefix+"/")
	refusals{"etcd has lost its journal": func(*Config) {}}.check(t, e, good, top)
	// That is how a crash between the first two steps of founding leaves it.
	require.NoError(t, os.Remove(top+"/good/systole-shared/started"))
	join(t, good)
}

func TestJobTrackersThatStartTogetherFoundOneCluster(t *testing.T) {
	t.Parallel()
	config := newConfig(t, etcdtest.Start(t, 1, quick...))
	var all errgroup.Group
	clusters := make([]*Cluster, 8)
	for i := range clusters {
		all.Go(func() (err error) {
			clusters[i], err = Connect(t.Context(), config)
			return err
		})
	}
	require.NoError(t, all.Wait())
	for _, c := range clusters {
		require.Equal(t, clusters[0].identity, c.identity)
		c.Close()
	}
}

func TestAFoundingThatWasCutShortStillClosesTheSharedFolder(t *testing.T) {
	t.Parallel()
	config := newConfig(t, etcdtest.Start(t, 1, quick...))
	folder := join(t, config).shared.Path
	require.NoError(t, os.Remove(filepath.Join(folder, startedFile)))
	require.NoError(t, os.Chmod(folder, 0o755))

	join(t, config)
	info, err := os.Stat(folder)
	require.NoError(t, err)
	require.EqualValues(t, 0o700, info.Mode().Perm())
}

// leads has a JobTracker do all that it ever asks of etcd.
func leads(t *testing.T, config Config) {
	term := elect(t, join(t, config))
	log, _ := openLog(t, term)
	require.NoError(t, log.Append([]byte("a")))
	require.NoError(t, log.snapshot(log.head))
	var stream renewal
	_, client, err := term.cluster.members.client(time.Minute)
	require.NoError(t, err)
	alive, err := stream.ask(t.Context(), term, client)
	require.NoError(t, err)
	require.True(t, alive)
	term.Resign()
}

func TestPasswords(t *testing.T) {
	e := etcdtest.Start(t, 1, append(quick, "--bcrypt-cost=4")...)
	for _, command := range []string{
		"user add root:r", "user grant-role root root", "role add jt", "role grant-permission jt --prefix readwrite /systole/",
		"role grant-permission jt --prefix read /x/", "user add jt:s3cret", "user grant-role jt jt", "auth enable",
	} {
		e.Ctl(strings.Fields(command)...)
	}
	e.CtlFlags = []string{"--user", "root:r"}
	good := newConfig(t, e)
	good.Prefix, good.User, good.PasswordFile = "", "jt", file(t, "\ufeffs3cret\r\n")
	refusals{
		`does not accept the user "jt"`: func(c *Config) { c.PasswordFile = file(t, "s3cret2") },
		"needs a user and a password":   func(c *Config) { c.User, c.PasswordFile = "", "" },
		"read and write the prefix /x/": func(c *Config) { c.Prefix = "/x" },
		"has no password":               func(c *Config) { c.PasswordFile = "" },
		"but no systole.etcd.user":      func(c *Config) { c.User = "" },
		"cannot come with a password":   func(c *Config) { c.User = "jt:s3cret" },
		"cannot read the password":      func(c *Config) { c.PasswordFile += "x" },
	}.check(t, e, good, good.Shared.Path)
	good.KeepHistory = true // A newer etcd lets only root compact it.
	leads(t, good)

	t.Setenv(PasswordVariable, "s3cret")
	good.PasswordFile = ""
	term := elect(t, join(t, good))
	// A restart makes etcd forget its tokens.
	e.Members[0].Restart()
	log, appended := openLog(t, term)
	require.Equal(t, "a", appended)
	require.NoError(t, log.Append([]byte("b")))
}

// certify returns an authority, and a certificate of it with its key.
func certify(t *testing.T) (ca, cert, key string) {
	dir := t.TempDir()
	for _, args := range []string{
		"-subj /CN=ca -keyout ca.key -out ca",
		"-subj /CN=member -keyout key -out cert -CA ca -CAkey ca.key -addext subjectAltName=IP:127.0.0.1",
	} {
		cmd := exec.Command(clustertest.Need(t, "openssl"), strings.Fields("req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 "+args)...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	return filepath.Join(dir, "ca"), filepath.Join(dir, "cert"), filepath.Join(dir, "key")
}

func TestCertificates(t *testing.T) {
	t.Parallel()
	ca, cert, key := certify(t)
	otherCA, otherCert, otherKey := certify(t)
	e := etcdtest.StartTLS(t, ca, cert, key, quick...)
	good := newConfig(t, e)
	good.CAFile, good.CertFile, good.KeyFile = ca, cert, key
	plain := []string{strings.Replace(e.Members[0].URL, "https", "http", 1)}
	// etcd rejects a client's certificate after the handshake, so gRPC may see an alert or only a broken pipe.
	refusals{
		"signed by unknown authority":      hurried(func(c *Config) { c.CAFile = otherCA }),
		"https, and the certificates":      hurried(func(c *Config) { c.CertFile, c.KeyFile = otherCert, otherKey }),
		"and the certificates":             hurried(func(c *Config) { c.CertFile, c.KeyFile = "", "" }),
		"whether they need https":          hurried(func(c *Config) { c.URLs, c.CAFile, c.CertFile, c.KeyFile = plain, "", "", "" }),
		"would not use the certificates":   func(c *Config) { c.URLs = plain },
		"does not match public key":        func(c *Config) { c.KeyFile = otherKey },
		"needs both":                       func(c *Config) { c.KeyFile = "" },
		"holds no certificate in PEM form": func(c *Config) { c.CAFile = key },
	}.check(t, e, good, good.Shared.Path)
	leads(t, good)
}
