package s3

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests make no request, so a wrong endpoint reaches nobody.
const unused = "http://127.0.0.1:1"

func secretOf(t *testing.T, c *Client) string {
	t.Helper()
	v, err := c.buckets["bucket"].identity.Retrieve(t.Context())
	require.NoError(t, err)
	return v.SecretAccessKey
}

func TestAProfilesKeysAreReadAsAWSReadsThem(t *testing.T) {
	for line, want := range map[string]string{
		"aws_secret_access_key = a#b;c":           "a#b;c",
		`aws_secret_access_key = a\`:              `a\`,
		"aws_secret_access_key = a/b+= # renewed": "a/b+=",
		`aws_secret_access_key = "quoted"`:        "quoted",
		"AWS_SECRET_ACCESS_KEY=pasted":            "pasted",
	} {
		c, err := configure(t, unused, map[string]string{"credentials": "[default]\n" + line + "\naws_access_key_id = ID\n"})
		require.NoError(t, err, line)
		assert.Equal(t, want, secretOf(t, c))
	}
}

func TestRenewedKeysAreUsed(t *testing.T) {
	c, err := configure(t, unused, map[string]string{"AWS_SHARED_CREDENTIALS_FILE": "~/.aws/other", "other": defaultProfile})
	require.NoError(t, err)
	assert.Equal(t, "hush", secretOf(t, c))
	require.NoError(t, os.WriteFile(filepath.Join(os.Getenv("HOME"), ".aws", "other"), []byte(strings.Replace(defaultProfile, "hush", "new", 1)), 0o600))
	assert.Equal(t, "new", secretOf(t, c))
}

func TestAProfilesEndpoint(t *testing.T) {
	const general, own = "endpoint_url = http://general.invalid\n", "s3 =\n  endpoint_url = http://own.invalid\n"
	const another = "sqs =\n  endpoint_url = http://another.invalid\n"
	for config, want := range map[string]string{
		general + another: "general.invalid",
		general + "services = a.b\n[services a]\n" + own + "[services a.b]\n" + another: "general.invalid",
		own + general: "own.invalid",
		general + "services = mine\n[services mine]\n" + own + another: "own.invalid",
		general + "services = mine\n[services mine]\n" + another:       "general.invalid",
	} {
		c, err := configure(t, "", map[string]string{"credentials": defaultProfile, "config": "[default]\n" + config})
		require.NoError(t, err, config)
		assert.Equal(t, want, c.buckets["bucket"].endpoint.Host, config)
	}
}

// withProcess returns a client whose credentials come from a script, which counts its runs in a file.
func withProcess(t *testing.T, script, arguments string) (c *Client, runs string) {
	path := filepath.Join(t.TempDir(), "get keys")
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\nprintf . >>\"$0.runs\"\n"+script+"\n"), 0o700))
	c, err := configure(t, unused, map[string]string{"config": fmt.Sprintf("[default]\ncredential_process = %q %s\n", path, arguments)})
	require.NoError(t, err)
	return c, path + ".runs"
}

func TestACredentialProcessRunsAgainOnlyWhenItsKeysExpire(t *testing.T) {
	for expiration, want := range map[string]string{"": ".", `, "Expiration": "2100-01-01T00:00:00+00:00"`: ".", `, "Expiration": "2001-01-01T00:00:00Z"`: ".."} {
		for arguments, secret := range map[string]string{"": "none", `"two words"`: "two words"} {
			c, runs := withProcess(t, `printf '{"Version": 1, "AccessKeyId": "ID", "SecretAccessKey": "%s"`+expiration+`}' "${1:-none}"`, arguments)
			for range 2 {
				assert.Equal(t, secret, secretOf(t, c))
			}
			counted, err := os.ReadFile(runs)
			require.NoError(t, err)
			assert.Equal(t, want, string(counted), expiration)
		}
	}
}

func TestABrokenCredentialProcessIsExplained(t *testing.T) {
	for script, want := range map[string]string{
		"echo hush; echo log in first >&2; exit 2": "(exit status 2): log in first",
		`echo '{"Expiration": "hush"}'`:            "did not print JSON with",
		`echo '{"Version": 1}'`:                    "did not print JSON with",
	} {
		c, _ := withProcess(t, script, "")
		_, err := c.buckets["bucket"].identity.Retrieve(t.Context())
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hush")
	}
}
