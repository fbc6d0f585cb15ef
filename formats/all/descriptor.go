package all

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/ignite"
	"github.com/mapmm/mapmm/internal/storage"
)

// parse takes "path?name=value&name=value" apart. A file that exists under the
// whole descriptor wins, and so does a name whose "?" no option follows.
func parse(files storage.FS, descriptor string) (path string, opts formats.Options, err error) {
	if err := ignite.RefuseSecrets(descriptor); err != nil {
		return "", nil, err
	}
	// Hadoop takes keys in this place.
	if scheme, rest, isURL := strings.Cut(descriptor, "://"); isURL && strings.HasPrefix(scheme, "s3") {
		if bucket, _, _ := strings.Cut(rest, "/"); strings.ContainsAny(bucket, ":@") {
			return "", nil, errors.New("an S3 URL has a login or a port before its bucket; give keys and the endpoint in the AWS_* variables")
		}
	}
	path, opts = descriptor, formats.Options{}
	mark := strings.LastIndexByte(descriptor, '?')
	if mark >= 0 && strings.Contains(descriptor[mark:], "=") && !storage.Exists(files, descriptor) {
		path = descriptor[:mark]
		// url.ParseQuery would refuse ";" and turn "+" into a space.
		for option := range strings.FieldsFuncSeq(descriptor[mark+1:], func(r rune) bool { return r == '&' }) {
			name, escaped, found := strings.Cut(option, "=")
			value, err := url.PathUnescape(escaped)
			if !found || err != nil {
				return "", nil, fmt.Errorf("%s: expected an option as name=value, with %% written as %%25, found %q", path, option)
			}
			if _, twice := opts[name]; twice {
				return "", nil, fmt.Errorf("%s: option %s is given twice", path, name)
			}
			opts[name] = value
		}
	}
	if path == "" {
		return "", nil, errors.New("a file name is empty")
	}
	return path, opts, nil
}
