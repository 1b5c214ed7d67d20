//go:build integration

package slurm_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/systole/systole/fuzz/clustertest"
)

// A user has a folder, and runs commands in it with systole on the PATH.
type user struct {
	*clustertest.Cluster
	t *testing.T
}

func newUser(t *testing.T) user {
	c := clustertest.New(t)
	c.Env = append(c.Env, "PATH="+filepath.Dir(c.Binary)+":"+os.Getenv("PATH"))
	c.Binary = "/bin/sh"
	c.Write("in/a", "to be or\n")
	c.Write("in/b", "not to be\n")
	t.Cleanup(func() { run(t, "scancel", "--user=root") })
	return user{c, t}
}

func (u user) start(script string) *clustertest.Process { return u.Start("user", "-c", "exec "+script) }

// awaitClean waits until the allocation and every process of Systole's have gone. No file may be left.
func (u user) awaitClean() {
	u.t.Helper()
	u.Await("the queue is empty", func() bool { return run(u.t, "squeue", "-h") == "" })
	u.Await("no process is left", func() bool { return exec.Command("pgrep", "-f", "^[^ ]*systole( |$)|^sleep 600").Run() != nil })
	assert.Empty(u.t, u.Glob("tmp/*"))
	assert.Empty(u.t, u.Glob(".systole-staging-*"))
}

// busy is a job whose two maps never end. Each has scratch files that take a
// while to delete, and leaves a file named after its node, with its tracker's pid.
const busy = `systole streaming -input in -output out -numReduceTasks 0 -cmdenv HERE="$PWD" \
	-mapper "sh -c 'seq 20000 | xargs touch; echo \$SLURM_TASK_PID > \$HERE/on-\$SLURMD_NODENAME; exec sleep 600'"`

func (u user) awaitBusy() {
	u.Await("a map runs on each node", func() bool { return strings.Count(u.Read("on-n?"), "\n") == 2 })
}

func (u user) kill(pidFile string, signal syscall.Signal) {
	pid, err := strconv.Atoi(strings.TrimSpace(u.Read(pidFile)))
	require.NoError(u.t, err)
	require.NoError(u.t, syscall.Kill(pid, signal))
}

func TestSlurm(t *testing.T) {
	if !isolated(t) {
		return
	}
	startSlurm(t)

	t.Run("a job spans the nodes", func(t *testing.T) {
		u := newUser(t)
		// Neither map ends before both have started, so a shuffle crosses the network.
		u.Write("map", "#!/bin/sh\ntouch $HERE/on-$SLURMD_NODENAME\nuntil [ -e $HERE/on-n1 -a -e $HERE/on-n2 ]; do sleep 0.1; done\ntr ' ' '\\n'\n")
		u.Write("job", `#!/bin/sh -e
systole streaming -files map -input in -output out -cmdenv HERE="$PWD" -mapper map -reducer 'uniq -c'
stat -c 'mode %a' "$SYSTOLE_KEY_FILE"
srun -N2 -n2 echo step of its own
exit 7`)
		p := u.start("salloc -N2 systole slurm -- ./job")
		require.Equal(t, 7, p.Wait())
		assert.Equal(t, strings.Fields("2 be 1 not 1 or 2 to"), strings.Fields(u.Read("out/part-*")))
		assert.Contains(t, p.Log(), "mode 600\nstep of its own\nstep of its own\n")
		assert.NotContains(t, p.Log(), "error")
		assert.NotContains(t, p.Log(), "WARN")
		u.awaitClean()
	})

	// Slurm gives whole cores, so on n1 a job holds an even number of CPUs.
	for allocation, want := range map[string]string{
		"-N2":                                    "trackers=2 map_slots=3",
		"-N2 --exclusive":                        "trackers=2 map_slots=7",
		"-n6":                                    "trackers=2 map_slots=6",
		"-N2 --ntasks-per-node=1 -c3":            "trackers=2 map_slots=7",
		"-N1 --ntasks-per-node=2 -c2":            "trackers=1 map_slots=4",
		"-N1 -c4 --mem=1100":                     "trackers=1 map_slots=1",
		"-N1 -c4 --mem=2G":                       "trackers=1 map_slots=2 reduce_slots=2",
		"-N1 -c4 --mem-per-cpu=400 --export=NIL": "trackers=1 map_slots=2 reduce_slots=1",
		"-wn1 -c2 --hint=nomultithread":          "trackers=1 map_slots=2",
		"-wn1 --exclusive --threads-per-core=1":  "trackers=1 map_slots=2",
	} {
		t.Run("sized to "+allocation, func(t *testing.T) {
			u := newUser(t)
			u.Write("batch", "#!/bin/sh\nexport "+strings.Join(u.Env, " ")+" SLURM_CONF="+os.Getenv("SLURM_CONF")+"\nexec systole slurm -- touch done")
			u.start("sbatch -o batch.log " + allocation + " batch").Succeeds()
			u.awaitClean()
			assert.Regexp(t, want+`\b`, u.Read("batch.log"))
			assert.FileExists(t, u.Path("done"))
		})
	}

	t.Run("a job inherits nothing from the step that submits it", func(t *testing.T) {
		u := newUser(t)
		u.Write("submit", "#!/bin/sh\n[ $SLURM_PROCID = 0 ] || sbatch -N1 -c4 -o batch.log --wrap 'systole slurm -- touch done'\n")
		u.start("salloc -N2 --mem=100 srun ./submit").Succeeds()
		u.awaitClean()
		assert.Contains(t, u.Read("batch.log"), "trackers=1 map_slots=4 ")
		assert.FileExists(t, u.Path("done"))
	})

	t.Run("srun's copies are refused", func(t *testing.T) {
		u := newUser(t)
		u.start("sbatch -N2 -o batch.log --wrap 'srun --kill-on-bad-exit=0 systole slurm -- touch ran'").Succeeds()
		u.awaitClean()
		assert.Equal(t, 2, strings.Count(u.Read("batch.log"), "leave srun out"))
		assert.NoFileExists(t, u.Path("ran"))
	})

	t.Run("the shell of srun --pty is no copy", func(t *testing.T) {
		u := newUser(t)
		u.Write("keys", `#!/bin/sh
echo 'systole slurm -- systole streaming -input in -output out -mapper cat; exit'
until [ -e done ]; do sleep 0.1; done`)
		p := u.start(`sh -c './keys | { script -qec "srun -N2 --pty sh" /dev/null; touch done; }'`)
		p.Succeeds()
		assert.Contains(t, p.Log(), "trackers=2 ")
		assert.FileExists(t, u.Path("out/_SUCCESS"))
		u.awaitClean()
	})

	for name, launch := range map[string]string{
		"sbatch":         "sbatch -N2 -o batch.log --wrap 'systole slurm -- ./job'",
		"salloc":         "salloc -N2 systole slurm -- ./job",
		"a deaf command": "sbatch -N2 -o batch.log --wrap 'exec systole slurm -- ./deaf'",
	} {
		t.Run("scancel of "+name, func(t *testing.T) {
			u := newUser(t)
			u.Write("job", "#!/bin/sh\n"+busy+"\n")
			u.Write("deaf", "#!/bin/sh\ntrap '' TERM\n./job\nwhile [ -e \"$SYSTOLE_KEY_FILE\" ]; do sleep 0.1; done\n")
			u.start(launch)
			u.awaitBusy()
			run(t, "scancel", "--user=root")
			u.awaitClean()
			assert.NoDirExists(t, u.Path("out"))
		})
	}

	t.Run("a job that is left running is killed", func(t *testing.T) {
		u := newUser(t)
		u.Write("job", "#!/bin/sh\n"+busy+" &\nuntil [ -e on-n1 -a -e on-n2 ]; do sleep 0.1; done\n")
		p := u.start("salloc -N2 systole slurm -- ./job")
		p.Succeeds()
		assert.Contains(t, p.Log(), "an unfinished job is killed")
		u.awaitClean()
	})

	t.Run("the cluster outlives one tracker but not all", func(t *testing.T) {
		u := newUser(t)
		u.Write("job", "#!/bin/sh\n"+busy+"\nsystole streaming -input in -output out -mapper cat && exec sleep 600\n")
		p := u.start("salloc -N2 systole slurm -D mapreduce.jobtracker.expire.trackers.interval=3000 -- ./job")
		u.awaitBusy()
		u.kill("on-n2", syscall.SIGKILL)
		client := run(t, "pgrep", "-f", "^systole streaming")
		run(t, "kill", client)
		u.Await("the second job succeeds", func() bool { return len(u.Glob("out/_SUCCESS")) == 1 })
		u.kill("on-n1", syscall.SIGKILL)
		assert.Equal(t, 1, p.Wait())
		assert.Contains(t, p.Log(), "every tracker has ended")

		u.start("salloc -N2 systole slurm -- true").Succeeds() // which sweeps up after them
		u.awaitClean()
	})

	t.Run("trackers leave when the launcher is killed", func(t *testing.T) {
		u := newUser(t)
		u.Write("job", "#!/bin/sh\necho $PPID > launcher\n"+busy+" -background\nwhile [ ! -e done ]; do sleep 0.1; done\n")
		u.start("salloc -N2 sh -c 'systole slurm -- ./job; until [ -e done ]; do sleep 0.1; done'")
		u.awaitBusy()
		u.kill("launcher", syscall.SIGKILL)
		u.Await("the step has ended", func() bool { return run(t, "squeue", "-hs") == "" })
		assert.Empty(t, u.Glob("tmp/*tasktracker*"))
		u.Write("done", "")
		u.Await("the queue is empty", func() bool { return run(t, "squeue", "-h") == "" })
		u.start("salloc -N1 systole slurm -- true").Succeeds() // which sweeps up after it
		u.awaitClean()
	})

	t.Run("a warning signal reaches the command", func(t *testing.T) {
		u := newUser(t)
		u.Write("job", "#!/bin/sh\ntrap 'systole streaming -input in -output out -mapper cat; exit' USR1\ntouch ready\nwhile :; do sleep 0.1; done\n")
		u.start("sbatch -N2 -o batch.log --wrap 'exec systole slurm -- ./job'").Succeeds()
		u.Await("the command runs", func() bool { return len(u.Glob("ready")) == 1 })
		run(t, "scancel", "--user=root", "--signal=INT")
		run(t, "scancel", "--user=root", "--signal=USR1")
		run(t, "scancel", "--user=root", "--signal=USR1", "--batch")
		u.awaitClean()
		assert.FileExists(t, u.Path("out/_SUCCESS"))
	})

	t.Run("srun can carry the program to the nodes", func(t *testing.T) {
		u := newUser(t)
		u.start(`salloc -N1 env SLURM_BCAST="$PWD/copy" systole slurm -- systole streaming -input in -output out -mapper cat`).Succeeds()
		assert.FileExists(t, u.Path("copy"))
		u.awaitClean()
	})

	t.Run("trackers that cannot start", func(t *testing.T) {
		u := newUser(t)
		u.Write("n2", "a file in the way of one node's folder")
		p := u.start(`salloc -N2 systole slurm --dir "$PWD"'/$SLURMD_NODENAME' --start-timeout 10s -- touch ran`)
		assert.Equal(t, 1, p.Wait())
		assert.Contains(t, p.Log(), "on n2: ")
		assert.Contains(t, p.Log(), "only 1 of 2 trackers have registered [n1]")
		p = u.start(`salloc -N2 systole slurm --dir "$PWD/n2" -- touch ran`)
		assert.Equal(t, 1, p.Wait())
		assert.Contains(t, p.Log(), "before the trackers had started")
		assert.NoFileExists(t, u.Path("ran"))
		u.awaitClean()
	})

	t.Run("a shell on a terminal outlives Ctrl-C", func(t *testing.T) {
		u := newUser(t)
		u.Write("keys", `#!/bin/sh
echo 'sh -c "touch started; exec sleep 600"'
until [ -e started ]; do sleep 0.1; done
printf '\003'
while pgrep -f '^sleep 600' >/dev/null; do sleep 0.1; done
echo 'systole streaming -input in -output out -mapper cat; exit 5'
until [ -e done ]; do sleep 0.1; done`)
		p := u.start(`sh -c './keys | { script -qec "salloc -N2 systole slurm --http 127.0.0.1:0 -- sh" /dev/null; echo $? >done; }'`)
		p.Succeeds()
		assert.Equal(t, "5\n", u.Read("done"))
		assert.Contains(t, p.Log(), "/?token=")
		assert.FileExists(t, u.Path("out/_SUCCESS"))
		u.awaitClean()
	})

	t.Run("the cluster outlives a node", func(t *testing.T) { // which is why this comes last
		u := newUser(t)
		u.Write("job", `#!/bin/sh -e
scontrol update nodename=n2 state=down reason=test
until [ "$(systole job -list-active-trackers | grep -c n2)" = 0 ]; do sleep 0.1; done
systole streaming -input in -output out -mapper cat`)
		u.start("salloc -N2 --no-kill systole slurm -D mapreduce.jobtracker.expire.trackers.interval=3000 -- ./job").Succeeds()
		assert.FileExists(t, u.Path("out/_SUCCESS"))
	})
}
