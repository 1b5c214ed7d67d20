// Package conf holds settings as Hadoop does: text properties under dotted
// names. One table of typed keys, in the table_*.go files, gives each known
// property its old names, default, range and description.
package conf

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/systole/systole/protocol"
)

// A Conf is a set of properties, held under their new names. Any number of
// goroutines may read one, as long as none changes it. A nil *Conf is empty.
type Conf struct {
	values map[string]string
	// final holds the names that later settings files may not change.
	final map[string]bool
	// site holds the values as the *-site.xml files left them.
	site   map[string]string
	unread []string
}

// New returns a Conf in which every key has its default.
func New() *Conf { return &Conf{values: map[string]string{}} }

// From returns the Conf that a job carries.
func From(properties []protocol.Property) *Conf {
	c := &Conf{values: make(map[string]string, len(properties))}
	for _, p := range properties {
		c.Set(p.Name, p.Value)
	}
	return c
}

// Set sets a property by its old or its new name.
func (c *Conf) Set(name, value string) { c.values[NewName(name)] = value }

// Apply sets the properties of one kind of option, such as all those of -D. The
// last value of a name wins, but a new name beats an old one in either order.
func (c *Conf) Apply(properties []protocol.Property) {
	for _, isNew := range []bool{false, true} {
		for _, p := range properties {
			if isNew == (NewName(p.Name) == strings.TrimSpace(p.Name)) {
				c.Set(p.Name, p.Value)
			}
		}
	}
}

// ParseDefinition reads the argument of -D.
func ParseDefinition(text string) (protocol.Property, error) {
	name, value, found := strings.Cut(text, "=")
	if name = strings.TrimSpace(name); !found || name == "" {
		return protocol.Property{}, fmt.Errorf("%q is not of the form name=value", text)
	}
	return protocol.Property{Name: name, Value: value}, nil
}

// Unset removes a property.
func (c *Conf) Unset(name string) { delete(c.values, NewName(name)) }

// Lookup returns a property's value, with each ${name} expanded. An empty
// value counts as unset, and the table's default is not consulted.
func (c *Conf) Lookup(name string) (string, bool) {
	value, _ := c.expand(c.raw(NewName(name)))
	return value, value != ""
}

func (c *Conf) raw(name string) string {
	if c == nil {
		return ""
	}
	return c.values[name]
}

// Properties returns what has been set, unexpanded and in order of name.
func (c *Conf) Properties() []protocol.Property {
	if c == nil {
		return nil
	}
	properties := make([]protocol.Property, 0, len(c.values))
	for _, name := range slices.Sorted(maps.Keys(c.values)) {
		properties = append(properties, protocol.Property{Name: name, Value: c.values[name]})
	}
	return properties
}

// Commands returns those that the properties hold, such as the mapper's.
func (c *Conf) Commands() (commands []string) {
	for _, p := range c.Properties() {
		if d, known := definitions()[p.Name]; known && d.accepts == command().accepts {
			text, _ := c.Lookup(p.Name)
			text, _ = command().parse(strings.TrimSpace(text)) // Validate reports its error
			commands = append(commands, text)
		}
	}
	return commands
}

// Clone returns a copy that can be changed.
func (c *Conf) Clone() *Conf {
	if c == nil {
		return New()
	}
	return &Conf{values: maps.Clone(c.values), final: maps.Clone(c.final), site: c.site, unread: c.unread}
}

// Validate names each property whose value its key refuses. Call it where a
// Conf comes in, since Key.Get reports no errors.
func (c *Conf) Validate() error {
	var errs []error
	for _, p := range c.Properties() {
		if err := c.check(p); err != nil {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (c *Conf) check(p protocol.Property) error {
	value, err := c.expand(p.Value)
	d, known := definitions()[p.Name]
	if !known {
		if err != nil {
			return fmt.Errorf("property %s: %w", p.Name, err)
		}
		return nil
	}
	if err == nil {
		err = d.check(value)
	}
	if err != nil {
		return fmt.Errorf("property %s: %w", d.label(), err)
	}
	return nil
}

// NewName returns the name under which a property is held.
func NewName(name string) string {
	name = strings.TrimSpace(name)
	if d, known := definitions()[name]; known {
		return d.name
	}
	return name
}

// OldNames returns the names that Hadoop 1 had for a property.
func OldNames(name string) []string {
	if d, known := definitions()[name]; known {
		return d.old
	}
	return nil
}
