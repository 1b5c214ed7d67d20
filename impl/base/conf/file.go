package conf

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/systole/systole/protocol"
)

// Limits of one settings file, with all that it includes.
const (
	maxFileBytes = 16 << 20
	maxIncludes  = 64
)

var clientFiles = []string{"core-site.xml", "hdfs-site.xml", "mapred-site.xml", "yarn-site.xml", "systole-site.xml"}

// Load returns the settings of a command, weakest first: the *-site.xml files
// in $HADOOP_CONF_DIR, the files of -conf, and the definitions of -D. The caller
// adds its other options, and then calls Validate.
func Load(files []string, definitions []protocol.Property) (*Conf, error) {
	site, err := siteFiles(os.Getenv("HADOOP_CONF_DIR"))
	if err != nil {
		return nil, err
	}
	c := New()
	for _, path := range site {
		// Other servers keep their secrets in the same folder.
		if err := c.ReadFile(path); errors.Is(err, fs.ErrPermission) && !slices.Contains(clientFiles, filepath.Base(path)) {
			c.unread = append(c.unread, fmt.Sprintf("%s is ignored: %v", path, fs.ErrPermission))
		} else if err != nil {
			return nil, err
		}
	}
	c.site = maps.Clone(c.values)
	for _, path := range files {
		if err := c.ReadFile(path); err != nil {
			return nil, err
		}
	}
	c.Apply(definitions)
	return c, nil
}

// siteFiles lists a folder's *-site.xml files, with those that Hadoop reads
// first and last in the same places.
func siteFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("$HADOOP_CONF_DIR: %w", err)
	}
	var paths []string
	for _, e := range entries {
		if strings.HasSuffix(e.Name(), "-site.xml") && !strings.HasPrefix(e.Name(), ".") {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	rank := map[string]int{"core-site.xml": -1, "mapred-site.xml": 1, "systole-site.xml": 2}
	slices.SortStableFunc(paths, func(a, b string) int { return rank[filepath.Base(a)] - rank[filepath.Base(b)] })
	return paths, nil
}

// ReadFile adds the properties of one of Hadoop's XML settings files.
func (c *Conf) ReadFile(path string) error {
	r := fileReader{conf: c, room: maxFileBytes}
	return r.read(localPath(path))
}

// IsMissing reports whether ReadFile would find no file.
func IsMissing(path string) bool {
	_, err := os.Stat(localPath(path))
	return errors.Is(err, fs.ErrNotExist)
}

func localPath(uri string) string { return strings.TrimPrefix(uri, "file:") }

// An element is a <configuration>, <property>, <xi:include> or <xi:fallback>.
// A property's parts may be elements or attributes.
type element struct {
	XMLName   xml.Name
	Name      []string  `xml:"name"`
	Value     []string  `xml:"value"`
	Final     string    `xml:"final"`
	NameAttr  string    `xml:"name,attr"`
	ValueAttr string    `xml:"value,attr"`
	FinalAttr string    `xml:"final,attr"`
	Href      string    `xml:"href,attr"`
	Children  []element `xml:",any"`
}

type fileReader struct {
	conf     *Conf
	room     int64
	includes int
}

func (r *fileReader) read(path string) error {
	root, err := r.parse(path)
	if err == nil {
		err = r.add(root.Children, path)
	}
	if err != nil {
		return fmt.Errorf("settings file %s: %w", path, err)
	}
	return nil
}

func (r *fileReader) parse(path string) (*element, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, r.room+1))
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	if r.room -= int64(len(data)); r.room < 0 {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxFileBytes>>20)
	}
	return parseXML(data)
}

func parseXML(data []byte) (*element, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	d := xml.NewDecoder(bytes.NewReader(text))
	d.CharsetReader = func(label string, rest io.Reader) (io.Reader, error) {
		// A byte order mark outranks the declaration, and has been obeyed.
		if !bytes.Equal(text, data) {
			return rest, nil
		}
		declared, err := htmlindex.Get(label)
		if err != nil {
			return nil, err
		}
		return declared.NewDecoder().Reader(rest), nil
	}
	var root, second element
	switch err := d.Decode(&root); {
	case errors.Is(err, io.EOF):
		return nil, errors.New("it has no <configuration> element")
	case err != nil:
		return nil, err
	case root.XMLName.Local != "configuration":
		return nil, fmt.Errorf("it starts with <%s>, not <configuration>", root.XMLName.Local)
	}
	if err := d.Decode(&second); !errors.Is(err, io.EOF) {
		return nil, cmp.Or(err, fmt.Errorf("<%s> comes after </configuration>", second.XMLName.Local))
	}
	return &root, nil
}

func (r *fileReader) add(elements []element, path string) error {
	for _, e := range elements {
		var err error
		switch e.XMLName.Local {
		case "property":
			err = r.conf.addProperty(e)
		case "configuration", "fallback":
			err = r.add(e.Children, path)
		case "include":
			err = r.include(e, path)
		default:
			err = fmt.Errorf("<%s> stands where a <property> belongs", e.XMLName.Local)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// include follows an XInclude to a local file, or takes its fallback.
func (r *fileReader) include(e element, from string) error {
	if r.includes++; r.includes > maxIncludes {
		return fmt.Errorf("it includes more than the limit of %d files", maxIncludes)
	}
	path := localPath(e.Href)
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(from), path)
	}
	if _, err := os.Stat(path); err != nil && len(e.Children) > 0 {
		return r.add(e.Children, from)
	}
	return r.read(path)
}

func (c *Conf) addProperty(e element) error {
	name := NewName(cmp.Or(cmp.Or(e.Name...), e.NameAttr))
	value := cmp.Or(cmp.Or(e.Value...), e.ValueAttr)
	switch {
	case name == "" && value == "":
		return nil
	case name == "":
		return fmt.Errorf("the property with the value %q has no name", value)
	case len(e.Name) > 1 || len(e.Value) > 1:
		return fmt.Errorf("property %s has more than one name or value; give each its own <property>", name)
	case c.final[name]:
		return nil
	}
	// A value with references can be checked only once every source has been read.
	if !strings.Contains(value, "${") {
		if err := c.check(protocol.Property{Name: name, Value: value}); err != nil {
			return err
		}
	}
	if value != "" {
		c.values[name] = value
	}
	if strings.EqualFold(strings.TrimSpace(cmp.Or(e.Final, e.FinalAttr)), "true") {
		if c.final == nil {
			c.final = map[string]bool{}
		}
		c.final[name] = true
	}
	return nil
}

// Unread returns a warning for each site file that was passed over.
func (c *Conf) Unread() []string { return slices.Clone(c.unread) }
