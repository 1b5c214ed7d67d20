package resolve

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/systole/systole/impl/base/conf"
	"github.com/systole/systole/impl/storage"
	"github.com/systole/systole/impl/storage/local"
	"github.com/systole/systole/protocol"
)

// workIn moves the test to a fresh folder, whose name is also a glob, and makes files there.
func workIn(t *testing.T, files ...string) string {
	t.Helper()
	dir, err := local.RealPath(filepath.Join(t.TempDir(), "w[1]"))
	require.NoError(t, err)
	require.NoError(t, os.Mkdir(dir, 0o755))
	t.Chdir(dir)
	t.Setenv("XDG_DATA_HOME", "/data")
	t.Setenv("HADOOP_USER_NAME", "ada")
	t.Setenv(storage.RootEnv, "")
	for _, name := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(t, os.WriteFile(name, []byte(name), 0o644))
	}
	return dir
}

func resolver(hadoopName bool, settings ...string) *storage.Resolver {
	c := conf.New()
	for _, s := range settings {
		name, value, _ := strings.Cut(s, "=")
		c.Set(name, value)
	}
	return New(c, hadoopName)
}

func TestResolve(t *testing.T) {
	cwd := workIn(t)
	const root = "/data/systole/hdfs"
	systole, hadoop := resolver(false), resolver(true)
	mapped := resolver(true, "systole.hdfs.root=/mnt/h", "systole.hdfs.hosts=nn1, NN2:8020 = /mnt/two")
	for _, c := range []struct {
		r                  *storage.Resolver
		typed, path, shown string
	}{
		{systole, "in/", cwd + "/in", "in"},
		{systole, "../x//y", filepath.Dir(cwd) + "/x/y", "../x/y"},
		{systole, "12:30.log", cwd + "/12:30.log", "12:30.log"},
		{systole, "file:/a%20b", "/a%20b", "file:/a%20b"},
		{systole, "FILE://localhost/a", "/a", "FILE://localhost/a"},
		{systole, "hdfs:///usr", root + "/usr", "hdfs:///usr"},
		{systole, "hdfs://localhost:9000", root, "hdfs://localhost:9000/"},
		{hadoop, "/usr", root + "/usr", "/usr"},
		{hadoop, "/", root, "/"},
		{hadoop, ".", root + "/user/ada", "."},
		{hadoop, "../bob/x", root + "/user/bob/x", "../bob/x"},
		{hadoop, "file:///usr", "/usr", "file:///usr"},
		{resolver(true, "fs.defaultFS=local"), "/usr", "/usr", "/usr"},
		{resolver(true, "fs.default.name=file:///"), "in", cwd + "/in", "in"},
		{resolver(false, "fs.defaultFS=hdfs://localhost:9000"), "/usr", root + "/usr", "/usr"},
		{resolver(false, "fs.defaultFS=localhost:9000"), "/usr", root + "/usr", "/usr"},
		{mapped, "hdfs://nn1:8020/a", "/mnt/h/a", "hdfs://nn1:8020/a"},
		{mapped, "hdfs://nn2/a", "/mnt/two/a", "hdfs://nn2/a"},
	} {
		loc, err := c.r.Resolve(c.typed)
		require.NoError(t, err, c.typed)
		assert.Equal(t, []string{c.path, c.shown}, []string{loc.Path, loc.Shown}, c.typed)
	}
	loc, err := hadoop.ResolveLocal("map.py")
	require.NoError(t, err)
	assert.Equal(t, "file:"+cwd+"/map.py", storage.URI(loc.Path))
}

// No name is looked up here.
func TestWhichPathsLeadToARealHDFS(t *testing.T) {
	workIn(t)
	const private, onMachine = "/data/systole/hdfs/a", "systole.hdfs.localhost.real=true"
	for _, c := range []struct{ settings, typed, path string }{
		{"", "hdfs://NN.invalid/a", "hdfs://nn.invalid:8020/a"},
		{"", "hdfs://nn.invalid:9000", "hdfs://nn.invalid:9000"},
		{"dfs.ha.namenodes.Pair=a dfs.namenode.rpc-address.Pair.a=a.invalid:1", "hdfs://Pair/a", "hdfs://Pair/a"},
		{"fs.defaultFS=hdfs://nn.invalid", "/a", "hdfs://nn.invalid:8020/a"},
		{"fs.defaultFS=hdfs://nn.invalid", "a", "hdfs://nn.invalid:8020/user/ada/a"},
		{"fs.defaultFS=hdfs://nn.invalid", "hdfs:///a", "hdfs://nn.invalid:8020/a"},
		{"fs.defaultFS=hdfs://nn.invalid", "hdfs://localhost/a", private},
		{"fs.defaultFS=hdfs://nn.invalid systole.hdfs.hosts=nn.invalid", "hdfs:///a", private},
		{"fs.defaultFS=hdfs://localhost:9000", "hdfs:///a", private},
		{onMachine + " fs.defaultFS=hdfs://localhost:9000", "hdfs:///a", "hdfs://localhost:9000/a"},
		{onMachine, "hdfs://[::1]/a", "hdfs://[::1]:8020/a"},
		{onMachine, "hdfs:///a", private},
		{onMachine + " systole.hdfs.hosts=localhost", "hdfs://localhost/a", private},
	} {
		r := resolver(true, strings.Fields(c.settings)...)
		loc, err := r.Resolve(c.typed)
		require.NoError(t, err, c)
		assert.Equal(t, c.path, loc.Path, c)
		assert.Equal(t, c.path != private, r.Needs.Has(protocol.HDFS), c)
		if strings.HasPrefix(c.typed, "hdfs:") {
			loc, err = r.ResolveLocal(c.typed)
			require.NoError(t, err, c)
			assert.Equal(t, c.path, loc.Path, c)
		}
	}
}

func TestResolveRefuses(t *testing.T) {
	workIn(t)
	for typed, want := range map[string]string{
		"":                          "empty",
		"/../etc":                   "out of the private root",
		"../../../etc":              "out of the private root",
		"hdfs://id:hush@namenode/a": "HOST:PORT",
		"hdfs://namenode:x/a":       "HOST:PORT",
		"file://tmp/a":              "would be a host",
		"gs://bucket/a":             `scheme "gs"`,
		"s3:///a":                   "no bucket",
		"s3n://id:hush/hush@bucket": "s3n://bucket: a path names only a bucket",
	} {
		_, err := resolver(true).Resolve(typed)
		require.ErrorContains(t, err, want, typed)
		assert.NotContains(t, err.Error(), "hush")
	}
	_, err := resolver(true, "systole.hdfs.root=/").Resolve("/a")
	require.ErrorContains(t, err, "cannot be /")
}

func TestSplitList(t *testing.T) {
	assert.Equal(t, []string{"a", "b/{c,d{e,f}}", `g\,h`}, storage.SplitList(`a,b/{c,d{e,f}},,g\,h,`))
}

func glob(t *testing.T, r *storage.Resolver, pattern string) (string, error) {
	t.Helper()
	loc, err := r.Resolve(pattern)
	require.NoError(t, err)
	entries, err := loc.Glob(t.Context())
	var shown []string
	for _, e := range entries {
		_, statErr := os.Lstat(e.Path)
		require.NoError(t, statErr)
		shown = append(shown, e.Shown)
	}
	return strings.Join(shown, " "), err
}

func TestGlob(t *testing.T) {
	workIn(t, "in/a1", "in/b1", "in/c2", "in/.hidden", "in/sub/deep/d1", "odd/x[1]", "odd/*", "odd/[", "odd/é", `esc/a,b c\d`)
	for pattern, want := range map[string]string{
		"in":                    "in",
		"in/a1/under":           "",
		"in/*":                  "in/.hidden in/a1 in/b1 in/c2 in/sub",
		"in/?1":                 "in/a1 in/b1",
		"in/[a-b]*":             "in/a1 in/b1",
		"in/[^a-b]?":            "in/c2",
		"in/{c2,a1,a*,none}":    "in/a1 in/c2",
		"{in/sub/deep,in}/?1":   "in/a1 in/b1 in/sub/deep/d1",
		"in/**/d1":              "",
		"*/*/*/d1":              "in/sub/deep/d1",
		"none/*":                "",
		"odd/x[1]":              "odd/x[1]",
		"odd/[":                 "odd/[",
		`odd/\*`:                "odd/*",
		`odd/\é`:                "odd/é",
		`odd/x\[1\]`:            "odd/x[1]",
		`odd/x[\[]1*`:           "odd/x[1]",
		`esc/a\,b\ c\\d`:        `esc/a,b c\d`,
		`esc/{a\,b*,x}`:         `esc/a,b c\d`,
		"odd/[^*[]":             "odd/é",
		"../w?1?/in/../i[n]/a*": "../w[1]/in/a1",
	} {
		got, err := glob(t, resolver(false), pattern)
		require.NoError(t, err, pattern)
		assert.Equal(t, want, got, pattern)
	}
	_, err := glob(t, resolver(false), "in/{a")
	require.ErrorContains(t, err, "not a valid glob")
	_, err = glob(t, resolver(false), strings.Repeat("{a,b}", 21))
	require.ErrorContains(t, err, "limit of 1000000")

	got, err := glob(t, resolver(false, "systole.hdfs.root=in"), "hdfs:///{a*,../odd}")
	require.NoError(t, err)
	assert.Equal(t, "hdfs:///a1", got)
}

func TestBracesAfterAWildcardMissNoFile(t *testing.T) {
	for folders := 1; folders < 10; folders++ {
		var files []string
		for i := range folders {
			for _, name := range []string{"a.x", "a.y", "b.x", "b.y"} {
				files = append(files, "logs/"+strings.Repeat("h", 1+i)+"/"+name)
			}
		}
		workIn(t, files...)
		for _, pattern := range []string{"logs/*/{a,b}.{x,y}", "logs/{*/a.*,*/b.*}"} {
			got, err := glob(t, resolver(false), pattern)
			require.NoError(t, err)
			assert.Equal(t, strings.Join(files, " "), got, pattern)
		}
	}
}

func TestWalkStopsAtALoop(t *testing.T) {
	workIn(t, "in/sub/file")
	require.NoError(t, os.Symlink("..", "in/sub/up"))
	loc, err := resolver(false).Resolve("in")
	require.NoError(t, err)
	top, err := loc.Stat(t.Context())
	require.NoError(t, err)
	err = storage.Walk(t.Context(), top, func(storage.Entry) (bool, error) { return true, nil })
	assert.EqualError(t, err, "in/sub/up is a link to a folder that contains it")
}

// No request is made here.
func TestSettingsAreReviewedForTheBucketsThatAreNamed(t *testing.T) {
	r := resolver(false, "fs.s3a.acl.default=PublicRead", "fs.s3a.bucket.cold.create.storage.class=glacier",
		"fs.s3a.bucket.secret.server-side-encryption-algorithm=AES256")
	for _, step := range []struct {
		typed    string
		warnings int
		needs    bool
	}{{"/in", 0, false}, {"s3://plain/a", 1, false}, {"s3a://cold/a", 2, false}, {"s3://secret/a", 2, true}} {
		_, err := r.Resolve(step.typed)
		require.NoError(t, err)
		assert.Len(t, r.Warnings, step.warnings, step.typed)
	}
	assert.Equal(t, "fs.s3a.acl.default is ignored: objects get the bucket's defaults", r.Warnings[0])
}
