package s3

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"

	"github.com/mapmm/mapmm/internal/storage"
)

const (
	amazon = "https://s3.amazonaws.com"
	// roleVariable is the only thing that lets a metadata address be contacted.
	roleVariable = "MAPMM_S3_INSTANCE_ROLE"
)

// settings is what the AWS_* variables and the profile say.
type settings struct {
	endpoint         *url.URL
	region, caBundle string
	provider         credentials.Provider
	// origin says where the credentials are from, and is empty if there are none.
	origin string
}

// readSettings contacts nothing. Its errors quote no value, which might be a secret.
func readSettings() (s settings, err error) {
	name, profile, err := readProfile()
	if err != nil {
		return s, err
	}
	s.region = cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), profile["region"])
	s.caBundle = cmp.Or(os.Getenv("AWS_CA_BUNDLE"), profile["ca_bundle"])
	given := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"))
	if given == "" && profile["services"] != "" {
		// Signed requests would go to another place than the one that it names.
		return s, fmt.Errorf("the profile %s has a services section, which is not read; set AWS_ENDPOINT_URL", name)
	}
	s.endpoint, err = url.Parse(cmp.Or(given, profile["endpoint_url"], amazon))
	if e := s.endpoint; err != nil || e.Scheme != "http" && e.Scheme != "https" || e.Host == "" || e.User != nil || strings.Trim(e.Path, "/")+e.RawQuery != "" {
		return s, errors.New("the endpoint in AWS_ENDPOINT_URL or the profile must be like https://host:9000, with no user and no path")
	}
	useRole, err := strconv.ParseBool(cmp.Or(os.Getenv(roleVariable), "false"))
	switch id, secret := os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY"); {
	case err != nil:
		return s, fmt.Errorf("%s must be true or false", roleVariable)
	case (id == "") != (secret == ""):
		return s, errors.New("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set; set both")
	case id != "":
		s.provider, s.origin = &credentials.EnvAWS{}, "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
	case profile["role_arn"] != "":
		return s, fmt.Errorf("the profile %s assumes a role, which is not supported; use `aws configure export-credentials`", name)
	case profile["aws_access_key_id"]+profile["credential_process"]+profile["sso_role_name"] != "":
		s.provider, s.origin = &credentials.FileAWSCredentials{Profile: name}, "the profile "+name
	case useRole:
		s.provider, s.origin = roleProvider(), "the instance role"
	default:
		s.provider = &credentials.Static{Value: credentials.Value{SignerType: credentials.SignatureAnonymous}}
	}
	return s, nil
}

func roleProvider() credentials.Provider {
	// A proxy would answer with its own machine's role, so this transport has none.
	role := &credentials.IAM{Client: &http.Client{Transport: &http.Transport{}, Timeout: firstPatience}}
	// The provider would take the endpoint for that of a container's or a web identity's service too.
	if os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE")+os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")+os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI") == "" {
		role.Endpoint = strings.TrimSuffix(os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"), "/")
	}
	return role
}

// readProfile returns the keys of the chosen profile in both files.
func readProfile() (name string, keys map[string]string, _ error) {
	name, keys = cmp.Or(os.Getenv("AWS_PROFILE"), "default"), map[string]string{}
	home, _ := os.UserHomeDir()
	paths := [2]string{
		cmp.Or(os.Getenv("AWS_CONFIG_FILE"), filepath.Join(home, ".aws", "config")),
		cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), filepath.Join(home, ".aws", "credentials")),
	}
	found := name == "default"
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		if err != nil {
			return "", nil, storage.Describe("read", path, err)
		}
		file, err := ini.Load(content)
		if err != nil {
			return "", nil, fmt.Errorf("%s has a line that is neither [profile] nor name = value", path)
		}
		for _, title := range []string{name, "profile " + name} {
			if section, err := file.GetSection(title); err == nil {
				maps.Copy(keys, section.KeysHash())
				found = true
			}
		}
	}
	if !found {
		return "", nil, fmt.Errorf("AWS_PROFILE is %s, which is in neither %s nor %s", name, paths[0], paths[1])
	}
	return name, keys, nil
}
