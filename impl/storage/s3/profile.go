package s3

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"gopkg.in/ini.v1"
)

// A profile is one section of the AWS config and credentials files, merged,
// with its settings for S3 in place of the general ones. AWS's library for Go
// skips those, so that data meant for another store would go to AWS.
type profile struct {
	name   string
	values map[string]string
	// The two files, as they are.
	config, keys []byte
}

// awsSyntax is that of AWS's own tools, where a secret key may hold a # or end in a backslash.
var awsSyntax = ini.LoadOptions{
	InsensitiveKeys: true, AllowNestedValues: true, SpaceBeforeInlineComment: true, IgnoreContinuation: true, PreserveSurroundedQuote: true,
	ChildSectionDelimiter: "\x00", // A profile a.b inherits nothing from a.
}

func loadProfile() (profile, error) {
	p := profile{name: cmp.Or(env("AWS_PROFILE"), "default"), values: map[string]string{}}
	config, err := loadAWSFile("AWS_CONFIG_FILE", "config", &p.config)
	if err != nil {
		return p, err
	}
	keys, err := loadAWSFile("AWS_SHARED_CREDENTIALS_FILE", "credentials", &p.keys)
	if err != nil {
		return p, err
	}
	// Without the section that names its endpoint, a job meant for another store would go to AWS.
	if p.name != "default" && !config.HasSection(p.name) && !config.HasSection("profile "+p.name) && !keys.HasSection(p.name) {
		return p, fmt.Errorf("AWS_PROFILE is %q, but neither the AWS config file nor the credentials file has that profile", p.name)
	}
	for _, section := range []*ini.Section{config.Section(p.name), config.Section("profile " + p.name), keys.Section(p.name)} {
		p.add(section)
	}
	if name := p.values["services"]; name != "" {
		services, err := config.GetSection("services " + name)
		if err != nil {
			return p, fmt.Errorf("the AWS profile %q needs [services %s], which the AWS config file lacks", p.name, name)
		}
		p.add(services)
	}
	return p, nil
}

func (p profile) add(section *ini.Section) {
	for name, value := range section.KeysHash() {
		if name != "credential_process" { // whose quotes are the shell's
			value = strings.Trim(value, `"'`)
		}
		p.values[name] = value
	}
	for _, line := range section.Key("s3").NestedValues() {
		name, value, _ := strings.Cut(line, "=")
		p.values[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
}

// loadAWSFile takes a file that is missing for an empty one.
func loadAWSFile(variable, name string, text *[]byte) (_ *ini.File, err error) {
	path := env(variable)
	if home, err := os.UserHomeDir(); err == nil {
		path = cmp.Or(path, filepath.Join("~", ".aws", name))
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = filepath.Join(home, rest)
		}
	}
	if *text, err = os.ReadFile(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	file, err := ini.LoadSources(awsSyntax, *text)
	if err != nil { // which quotes the line, and so perhaps a secret
		return nil, fmt.Errorf("%s has a line that is neither [profile] nor name = value, or it is not saved as UTF-8", path)
	}
	return file, nil
}

// profileKeys reads the files afresh, since log-in tools renew temporary keys there while a job runs.
func profileKeys(context.Context) (aws.Credentials, error) {
	p, err := loadProfile()
	v := aws.Credentials{AccessKeyID: p.values["aws_access_key_id"], SecretAccessKey: p.values["aws_secret_access_key"], SessionToken: p.values["aws_session_token"]}
	if err == nil && (v.AccessKeyID == "" || v.SecretAccessKey == "") {
		err = errors.New("it needs both aws_access_key_id and aws_secret_access_key")
	}
	return v, err
}

// A credentialProcess is a command line that prints credentials. The library's
// own support shares our stdin, waits for any agent that the command starts, and
// leaves the command's complaint out of the error.
type credentialProcess string

const processTimeout = time.Minute

var errGarbled = errors.New("its credential_process did not print JSON with Version 1, AccessKeyId and SecretAccessKey")

func (line credentialProcess) Retrieve(ctx context.Context) (aws.Credentials, error) {
	ctx, cancel := context.WithTimeout(ctx, processTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", string(line))
	cmd.WaitDelay = time.Second // an agent that it starts may keep its output open
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return aws.Credentials{}, fmt.Errorf("its credential_process failed (%w): %s", cmp.Or(ctx.Err(), err), strings.TrimSpace(string(exit.Stderr)))
	} else if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return aws.Credentials{}, err
	}
	var printed struct {
		Version                                    int
		AccessKeyID, SecretAccessKey, SessionToken string
		Expiration                                 time.Time
	}
	// The decoder's error could quote a secret.
	if json.Unmarshal(out, &printed) != nil || printed.Version != 1 || printed.AccessKeyID == "" || printed.SecretAccessKey == "" {
		return aws.Credentials{}, errGarbled
	}
	return aws.Credentials{
		AccessKeyID: printed.AccessKeyID, SecretAccessKey: printed.SecretAccessKey, SessionToken: printed.SessionToken,
		CanExpire: !printed.Expiration.IsZero(), Expires: printed.Expiration,
	}, nil
}
