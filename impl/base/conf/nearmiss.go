package conf

import (
	"fmt"
	"strings"
)

// Warnings names each unknown property that is nearly a known one, and each file that could not be read.
func (c *Conf) Warnings() []string {
	warnings := c.Unread()
	for _, p := range c.Properties() {
		if meant := nearMiss(p.Name); meant != "" {
			warnings = append(warnings, fmt.Sprintf("%s is not a known property; did you mean %s?", p.Name, meant))
		}
	}
	return warnings
}

// nearMiss returns the known name that name is a slip for, or "".
func nearMiss(name string) string {
	if _, known := definitions()[name]; known || isWish(name) {
		return ""
	}
	// Among short names, two edits separate real properties: job.tags and job.maps.
	allowed := 1
	if len(name) >= 24 {
		allowed = 2
	}
	name, best := fold(name), ""
	for _, d := range table {
		for _, candidate := range append([]string{d.name}, d.old...) {
			if n := distance(name, fold(candidate), allowed); n <= allowed {
				best, allowed = candidate, n-1
			}
		}
	}
	return best
}

// fold removes what users mix up: case, and Hadoop 1's and 2's prefixes.
func fold(name string) string {
	return strings.Replace(strings.ToLower(name), "mapreduce.", "mapred.", 1)
}

// distance counts the insertions, deletions, changes and swaps that turn a into
// b. Its result is exact only up to limit, which is small.
func distance(a, b string, limit int) int {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	switch {
	case a == "" || b == "":
		return len(a) + len(b)
	case limit <= 0:
		return 1
	}
	limit--
	n := min(distance(a[1:], b, limit), distance(a, b[1:], limit), distance(a[1:], b[1:], limit))
	if len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] {
		n = min(n, distance(a[2:], b[2:], limit))
	}
	return n + 1
}
