//go:build integration && linux

package accounts

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/systole/systole/fuzz/clustertest"
	"github.com/systole/systole/protocol"
)

func TestAnOrdinaryUserMayRepeatAJobWithReuse(t *testing.T) {
	asRoot(t, func(s *site) {
		s.Write("ada/words", "a\n")
		s.give("ada", "ada")
		for range 2 {
			s.as("ada", "streaming", "-jt", "local", "-reuse", "-input", "words", "-output", "once", "-mapper", "cat").Succeeds()
		}
	})
}

func TestAnotherServersSecretSettingsStopNoUser(t *testing.T) {
	asRoot(t, func(s *site) {
		s.Write("ada/words", "a\n")
		s.give("ada", "ada")
		for name, status := range map[string]int{"kms": 0, "core": 1} {
			s.Write("etc-"+name+"/"+name+"-site.xml", "<configuration/>")
			require.NoError(t, errors.Join(os.Chmod(s.Path("etc-"+name), 0o755), os.Chmod(s.Path("etc-"+name, name+"-site.xml"), 0o600)))
			s.Via = append(clustertest.As("ada"), "env", "-C", s.Path("ada"), "HOME="+clustertest.Home("ada"), "HADOOP_CONF_DIR="+s.Path("etc-"+name))
			job := s.Start(name, "streaming", "-jt", "local", "-input", "words", "-output", name, "-mapper", "cat")
			require.Equal(t, status, job.Wait())
			require.Regexp(t, name+"-site.xml.*permission denied", job.Log())
		}
	})
}

func TestAJobRunsAsItsUser(t *testing.T) { asRoot(t, runsAsItsUser) }

func TestCapabilitiesAreEnoughAndStayWithTheDaemons(t *testing.T) { withCapabilities(t, runsAsItsUser) }

func runsAsItsUser(s *site) {
	trackers := s.start("a", "b")
	const whoAmI = `id -un; id -Gn; echo "$HOME"; env | grep -c hush
		cat /proc/self/status /proc/$PPID/task/*/status | grep -E '^Cap(Inh|Prm|Eff|Amb)' | cut -f2 | sort -u`
	for range 3 { // so that each finds runners which the other has left
		for user, groups := range map[string]string{"ada": "ada team", "bob": "bob"} {
			s.Remove(user + "/who")
			require.Equal(s.t, []string{user, groups, clustertest.Home(user), "0", "0000000000000000"}, s.run(user, "who", whoAmI))
		}
	}

	// These outputs take several turns to relay, from each tracker to the other.
	s.submit("ada", "wide", "cat >/dev/null; sleep 0.3; seq 100000", "-reducer", "wc -l", "-numReduceTasks", "4").Succeeds()
	total := 0
	for _, line := range s.lines("ada/wide/part-*") {
		var n int
		_, err := fmt.Sscan(line, &n)
		require.NoError(s.t, err)
		total += n
	}
	require.Equal(s.t, 400_000, total)
	for _, path := range s.tree("ada/wide") {
		require.Equal(s.t, clustertest.Accounts["ada"], s.ownerOf(path), path)
	}

	s.submit("bob", "chatty", "echo a remark >&2; cat").Succeeds()
	logs := s.as("bob", "job", "-logs", s.job("chatty").ID.String())
	logs.Succeeds()
	require.Contains(s.t, logs.Log(), "a remark")

	s.awaitNoJobFiles()
	for _, tracker := range trackers {
		require.Zero(s.t, tracker.Terminate())
		require.NotContains(s.t, tracker.Log(), "cannot")
	}
	require.Empty(s.t, s.Glob("*/systole-tasktracker/systole-local-*"))
	require.Empty(s.t, slices.Concat(s.processes("ada", ""), s.processes("bob", "")))
}

func TestSettingsCannotNameADaemonsVariable(t *testing.T) {
	asRoot(t, func(s *site) {
		s.Env = append(s.Env, "PIN=1")
		s.start("a")
		s.submit("bob", "asks", "seq 1000 >&2; cat", "-input", "in/0", "-D", "mapreduce.task.userlog.limit.kb=${env.PIN:-2}").Succeeds()
		require.Contains(t, s.Read("a/*/logs/*"), "the limit on a task's log is 2048 bytes")
	})
}

func TestTheModeNeedsPrivilege(t *testing.T) {
	withCapabilities(t, func(s *site) {
		s.Via = clustertest.As("service", "chown", "setgid", "setuid")
		s.fails(s.JobTracker("-D", "systole.users=true"), "lacks CAP_KILL")
		s.fails(s.tracker("a"), "lacks CAP_KILL")
	})
}

// The client would refuse these paths first, so ada submits with bob's key.
func TestAJobReadsAndWritesJustWhatItsUserCan(t *testing.T) {
	asRoot(t, func(s *site) {
		s.start("a")
		s.Write("team/data", secret+"\n")
		for name, mode := range map[string]os.FileMode{"team": 0o775, "team/data": 0o640} {
			require.NoError(t, errors.Join(os.Chown(s.Path(name), 0, clustertest.Team), os.Chmod(s.Path(name), mode)))
		}
		s.submit("ada", "ours", "cat", "-input", s.Path("team/data"), "-output", s.Path("team/out")).Succeeds()
		require.Equal(t, []string{secret}, s.lines("team/out/part-*"))

		s.Write("ada/key", s.Read("bob/key"))
		s.Write("open/notes", "")
		require.NoError(t, os.Chmod(s.Path("open"), 0o777))
		s.fails(s.submit("ada", "reads", "cat", "-input", s.Path("team/data"), "-output", s.Path("open/out")), "team/data: permission denied")
		s.fails(s.submit("ada", "writes", "cat", "-output", s.Path("team/more")), "preparing the output: .*permission denied")
		s.fails(s.submit("ada", "replaces", "cat", "-output", s.Path("team/out"), "-overwrite"), "preparing the output: .*permission denied")
		require.Equal(t, []string{secret}, s.lines("team/out/part-*"))
		require.Equal(t, []string{s.Path("open/notes"), s.Path("team/data"), s.Path("team/out")}, slices.Concat(s.Glob("open/*"), s.Glob("team/*")))
	})
}

// without returns a Via that hides an account from a daemon.
func (s *site) without(account string) []string {
	passwd, err := os.ReadFile("/etc/passwd")
	require.NoError(s.t, err)
	s.Write("passwd", regexp.MustCompile(`(?m)^`+account+`:.*\n`).ReplaceAllString(string(passwd), ""))
	return []string{"unshare", "--mount", "sh", "-c", `mount --bind "$0" /etc/passwd && exec "$@"`, s.Path("passwd")}
}

func TestAMissingAccountCostsNobodyElse(t *testing.T) {
	asRoot(t, func(s *site) {
		s.start()
		s.Via = s.without("bob")
		s.tracker("lacking")
		s.AwaitTrackers("lacking")
		s.fails(s.submit("bob", "refused", "cat"), `there is no account "bob" on \S+`)
		s.submit("ada", "first", "cat").Succeeds()

		s.tracker("whole")
		s.AwaitTrackers("lacking", "whole")
		s.submit("bob", "moves", "cat").Succeeds()
		require.Len(t, s.lines("bob/moves/part-*"), 4)

		// Only both trackers together have a slot for each of these maps.
		const meet = `touch "$SITE/ada/at.$mapreduce_task_partition"; until [ "$(ls "$SITE"/ada/at.* | wc -l)" = 4 ]; do sleep 0.02; done; cat`
		s.submit("ada", "second", meet).Succeeds()

		s.jobTracker.Kill()
		s.Via = s.without("bob")
		s.JobTracker("--http", "off", "-D", "systole.users=true")
		s.fails(s.submit("bob", "unknown", "cat"), `there is no account "bob"`)
		require.Equal(t, protocol.JobFailed, s.job("unknown").State)
		s.submit("ada", "third", "cat").Succeeds()
	})
}

func TestOnlyPeopleBecomeUsers(t *testing.T) {
	asRoot(t, func(s *site) {
		s.start()
		for name, why := range map[string]string{"root": "it is root", "service": "a system account", "eve": "there is no account"} {
			s.fails(s.Start("add-"+name, "jobtracker", "add-user", name, "--out", s.Path("refused.key")), why)
		}
		require.NoFileExists(t, s.Path("refused.key"))
	})
}

// An emptyBucket has no object, takes none, and notes who asks.
type emptyBucket struct {
	mu    sync.Mutex
	asked []string
}

func (b *emptyBucket) requests() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.asked)
}

func (b *emptyBucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.asked = append(b.asked, r.Method+" "+regexp.MustCompile(`Credential=\w*`).FindString(r.Header.Get("Authorization")))
	switch {
	case r.URL.Query().Has("list-type"):
		fmt.Fprint(w, "<ListBucketResult></ListBucketResult>")
	case r.Method == http.MethodGet || r.Method == http.MethodHead:
		http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
	case r.Method == http.MethodDelete:
		w.WriteHeader(http.StatusNoContent)
	default:
		http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
	}
}

func TestS3GetsTheUsersCredentials(t *testing.T) {
	asRoot(t, func(s *site) {
		bucket := new(emptyBucket)
		server := httptest.NewServer(bucket)
		t.Cleanup(server.Close)
		s.Env = append(s.Env, "AWS_ACCESS_KEY_ID=daemons", "AWS_SECRET_ACCESS_KEY="+secret, "AWS_ENDPOINT_URL="+server.URL)
		s.start("a")
		s.run("ada", "login", `mkdir ~/.aws; printf '[default]\naws_access_key_id=adas\naws_secret_access_key=hers\n' >~/.aws/credentials`)
		s.run("ada", "task", `"$SITE/systole" fs -ls s3://bucket/ >&2 || true`)
		require.Contains(t, bucket.requests(), "GET Credential=adas")

		// The client only reads, so a write is the JobTracker's.
		s.fails(s.submit("ada", "publish", "cat", "-output", "s3://bucket/out", "-D", "fs.s3a.endpoint="+server.URL), "preparing the output")
		require.Contains(t, bucket.requests(), "PUT Credential=adas")
		require.NotContains(t, fmt.Sprint(bucket.requests()), "daemons")
	})
}
