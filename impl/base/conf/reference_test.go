package conf

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite docs/properties.md")

func TestReferenceIsCurrent(t *testing.T) {
	const path = "../../../docs/properties.md"
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(reference()), 0o644))
	}
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, reference(), string(page), "run: go test ./impl/base/conf -run TestReference -update")
}

const referenceIntro = `# Properties

<!-- Generated from impl/base/conf by: go test ./impl/base/conf -run TestReference -update -->

A property is set, weakest first, by the ` + "`*-site.xml`" + ` files in ` + "`$HADOOP_CONF_DIR`, `-conf FILE`, `-D name=value`, `-jobconf name=value`" + `, and the option that stands for it.

- A site file that you may not read is ignored with a warning, unless it is core's, HDFS's, MapReduce's, YARN's or Systole's.
- Old and new names mean the same. Where one kind of option gives both, the new name wins.
- An empty value counts as unset.
- Spaces around names, numbers, booleans and class names are ignored. Separators, delimiters and unknown properties keep every byte.
- ` + "`${name}`" + ` stands for another property, and ` + "`${env.NAME}` or `${env.NAME:-default}`" + ` for a variable of the process that reads the value. One that names nothing stays as written.
- A property marked ` + "`<final>true</final>`" + ` cannot be changed by a later file, but can by an option.
- Tasks find every property, known or not, in their environment, with each character outside ` + "`A-Za-z0-9` turned into `_`" + `.
`

// reference returns the table as the Markdown of docs/properties.md.
func reference() string {
	var page strings.Builder
	page.WriteString(referenceIntro)
	var section area
	for _, d := range slices.SortedStableFunc(slices.Values(table), func(a, b *definition) int { return cmp.Compare(a.area, b.area) }) {
		if d.area != section {
			section = d.area
			fmt.Fprintf(&page, "\n## %s\n\n| Name, and old name | Default | Accepts | Meaning |\n|---|---|---|---|\n", section)
		}
		names := "`" + strings.Join(append([]string{d.name}, d.old...), "`<br>`") + "`"
		fmt.Fprintf(&page, "| %s | %s | %s | %s |\n", names, literal(d.fallback), d.accepts, d.doc)
	}
	listWishes(&page, "Ignored with a warning", "These change results, safety or where data goes in Hadoop, and have no effect here.", append(slices.Clip(jobWishes), trash, protected))
	listWishes(&page, "Ignored with a warning, except in a site's files", "These are usual in the `*-site.xml` files of a cluster, so they earn a warning only from `-D`, `-jobconf` or `-conf`.", clusterWishes)
	listWishes(&page, "Ignored with a warning, on S3", "These earn a warning from a job or command that names a bucket, in their `fs.s3a.bucket.BUCKET` form too.", s3Wishes)
	return page.String()
}

func listWishes(page *strings.Builder, title, intro string, wishes []wish) {
	fmt.Fprintf(page, "\n## %s\n\n%s\n\n| Name, and old name | What happens |\n|---|---|\n", title, intro)
	for _, w := range wishes {
		fmt.Fprintf(page, "| `%s` | %s%s. |\n", strings.ReplaceAll(w.names, " ", "`<br>`"), strings.ToUpper(w.instead[:1]), w.instead[1:])
	}
}

func literal(text string) string {
	switch text {
	case "":
		return ""
	case "\t":
		return "a tab"
	}
	return "`" + text + "`"
}
