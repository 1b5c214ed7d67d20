package tasktrackerd

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/systole/systole/impl/base/conf"
	"github.com/systole/systole/impl/base/owned"
	"github.com/systole/systole/impl/base/resources"
	"github.com/systole/systole/impl/base/version"
	"github.com/systole/systole/impl/rpc"
	"github.com/systole/systole/impl/rpc/clusterkey"
	"github.com/systole/systole/linearizability/history"
	"github.com/systole/systole/protocol"
	"github.com/systole/systole/protocol/tasktracker"
)

const (
	megabyte = 1 << 20
	// memoryPerSlot is room for a default sort buffer and a modest script.
	memoryPerSlot = 512 * megabyte
)

// Options configure a Daemon. JobTracker, and Key or KeyFile, are required.
type Options struct {
	// JobTracker is a HOST:PORT, or several between commas.
	JobTracker string
	// Dir is where the tracker makes its own folder. It may hold other things.
	// The default is the machine's scratch folder.
	Dir string
	// Throwaway makes that folder a temporary one, which is never synced and is
	// removed when the tracker ends.
	Throwaway bool
	// Name labels the tracker; the default is the host's name.
	Name string
	// Listen is the HOST:PORT at which map outputs and logs are served. The
	// default is any free port: on loopback if the JobTracker listens only there, else everywhere.
	Listen string
	// Advertise is the HOST or HOST:PORT at which others reach that server. The
	// default is this machine's address on its route to the JobTracker.
	Advertise string
	// Without a Key, the tracker waits for KeyFile to exist.
	Key     *clusterkey.Key
	KeyFile string
	// CPUs and MemoryMB, where positive, are the tracker's share of the machine.
	// The default slots are sized to it.
	CPUs, MemoryMB int
	// SpareSlots adds to the default slots of each kind, so that no processor idles while a short task starts or ends.
	SpareSlots int
	// OneJob says that no job will follow the first, so its runners may exit while its output is published.
	OneJob bool
	// Conf holds the tracker's settings, its slots among them.
	Conf     *conf.Conf
	Recorder *history.Recorder
	Logger   *slog.Logger
}

// complete fills in the defaults, and refuses what cannot work.
func (o *Options) complete(host string) error {
	o.Name = cmp.Or(o.Name, host)
	if o.Dir == "" {
		o.Dir = owned.ScratchHome()
	}
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	o.Conf = cmp.Or(o.Conf, conf.New())
	if o.Throwaway {
		o.Conf = conf.WithoutUsers(o.Conf)
	}
	if err := rpc.CheckAddresses(o.JobTracker); err != nil {
		return err
	}
	return o.Conf.Validate()
}

// A machine is what the defaults are sized to.
type machine struct {
	host   string
	cpus   int
	memory int64
	// rationed memory is an allocation's, which must hold the slots of both kinds at once.
	rationed bool
	// runners is how many the tracker has descriptors for, or 0 for any number.
	runners int
}

// share returns the part of m that the options allow.
func (m machine) share(o Options) machine {
	if o.CPUs > 0 {
		m.cpus = o.CPUs
	}
	m.cpus += o.SpareSlots
	if o.MemoryMB > 0 {
		m.memory, m.rationed = min(m.memory, int64(o.MemoryMB)*megabyte), true
	}
	return m
}

// coreConfig returns the core's configuration, less the tracker's identity.
func coreConfig(name string, c *conf.Conf, m machine) (tasktracker.Config, error) {
	config := tasktracker.Config{
		Info:          protocol.TrackerInfo{Name: name, Host: m.host, Version: version.Current(), Features: protocol.Offered(conf.Users.Get(c))},
		MinSpaceStart: conf.MinSpaceStart.Get(c),
		MinSpaceKill:  conf.MinSpaceKill.Get(c),
	}
	usable := m.memory
	if reserved := conf.ReservedMemoryMB.Get(c); reserved >= 0 {
		if usable -= int64(reserved) * megabyte; usable <= 0 {
			return config, fmt.Errorf("%s is %d, which leaves tasks none of the machine's %d MB",
				conf.ReservedMemoryMB.Name(), reserved, m.memory/megabyte)
		}
		config.MemoryLimit = usable
	}
	fitting := max(min(m.cpus, int(usable/memoryPerSlot), protocol.MaxSlots), 1)
	if m.runners > 0 {
		fitting = min(fitting, m.runners/protocol.Kinds)
	}
	maps, reduces := fitting, fitting
	if all := max(int(usable/memoryPerSlot), protocol.Kinds); m.rationed {
		maps, reduces = min(fitting, all-all/2), min(fitting, all/2)
	}
	maps, reduces = orAutomatic(conf.MapSlots.Get(c), maps), orAutomatic(conf.ReduceSlots.Get(c), reduces)
	if maps+reduces == 0 {
		return config, errors.New("a tracker with no map slots and no reduce slots could run nothing")
	}
	config.Info.Slots = [protocol.Kinds]int{protocol.Map: maps, protocol.Reduce: reduces}
	config.Info.SlotMemoryMB = orAutomatic(conf.SlotMemoryMB.Get(c), int(usable/megabyte)/max(maps, reduces))
	return config, nil
}

func orAutomatic(setting, automatic int) int {
	if setting < 0 {
		return automatic
	}
	return setting
}

func thisMachine() (machine, error) {
	host, err := os.Hostname()
	if err != nil {
		return machine{}, err
	}
	memory, err := resources.ReadMemory()
	// A runner takes two. Half are for serving map outputs, and a few dozen for all else.
	runners := max(resources.Descriptors()/4-16, protocol.Kinds)
	return machine{host: host, cpus: resources.CPUs(), memory: memory.Total, runners: runners}, err
}
