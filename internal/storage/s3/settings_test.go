package s3

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/testenv"
	"github.com/mapmm/mapmm/internal/testenv/s3server"
)

type variables map[string]string

// only makes these the only settings. A value with a line break is the content of a file.
func (v variables) only(t *testing.T) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || name == roleVariable {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	for name, value := range v {
		if strings.Contains(value, "\n") {
			path := filepath.Join(t.TempDir(), name)
			require.NoError(t, os.WriteFile(path, []byte(value), 0o600))
			value = path
		}
		t.Setenv(name, value)
	}
}

// The provider is only looked at. It is never asked, so nothing is dialled.
func TestOnlyOneVariableChoosesTheInstanceRole(t *testing.T) {
	for _, v := range []variables{
		{},
		{roleVariable: "false"},
		{"AWS_EC2_METADATA_DISABLED": "false"},
		{"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "/x", "AWS_WEB_IDENTITY_TOKEN_FILE": "token"},
		{"AWS_CONFIG_FILE": "[default]\nregion = eu-west-1\ncredential_source = Ec2InstanceMetadata\n"},
	} {
		v.only(t)
		s, err := readSettings()
		require.NoError(t, err)
		assert.Equal(t, &credentials.Static{Value: credentials.Value{SignerType: credentials.SignatureAnonymous}}, s.provider, v)
	}
}

func TestCredentialsFromEachSource(t *testing.T) {
	bucket := testenv.StartS3(t)
	bucket.Put(t, "x", nil)
	var asked atomic.Int64
	role := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := "word"
		if asked.Add(1); r.URL.Path == credentials.DefaultIAMSecurityCredsPath+answer {
			answer = fmt.Sprintf(`{"Code": "Success", "AccessKeyId": %q, "SecretAccessKey": %q, "Expiration": %q}`,
				bucket.User, bucket.Password, time.Now().Add(time.Hour).Format(time.RFC3339))
		}
		_, _ = w.Write([]byte(answer))
	}))
	defer role.Close()
	endpoint, keys := "http://"+bucket.Address, "aws_access_key_id = "+bucket.User+"\naws_secret_access_key = "+bucket.Password+"\n"
	for name, c := range map[string]struct {
		variables
		want string
	}{
		"variables":       {variables{"AWS_ACCESS_KEY_ID": bucket.User, "AWS_SECRET_ACCESS_KEY": bucket.Password}, ""},
		"default profile": {variables{"AWS_SHARED_CREDENTIALS_FILE": "[default]\n" + keys}, ""},
		"named profile":   {variables{"AWS_PROFILE": "p", "AWS_CONFIG_FILE": "[profile p]\ns3 =\n  max_concurrent_requests = 2\n" + keys}, ""},
		"role":            {variables{roleVariable: "true"}, ""},
		"none":            {variables{}, "access is denied, and there are no credentials"},
		"wrong":           {variables{"AWS_ACCESS_KEY_ID": bucket.User, "AWS_SECRET_ACCESS_KEY": bucket.Password + "x"}, "rejects the credentials (SignatureDoesNotMatch)"},
		"half":            {variables{"AWS_SECRET_ACCESS_KEY": bucket.Password}, "set both"},
		"no profile":      {variables{"AWS_PROFILE": "p"}, "AWS_PROFILE is p, which is in neither"},
		"broken file":     {variables{"AWS_CONFIG_FILE": "[default]\n" + bucket.Password + "\n"}, "has a line that is neither"},
		"user in the URL": {variables{"AWS_ENDPOINT_URL_S3": "http://u:" + bucket.Password + "@" + bucket.Address}, "with no user"},
	} {
		t.Run(name, func(t *testing.T) {
			c.variables["AWS_ENDPOINT_URL"], c.variables["AWS_EC2_METADATA_SERVICE_ENDPOINT"] = endpoint, role.URL
			c.only(t)
			asked.Store(0)
			_, err := NewFiles(t.Context(), "").Stat(bucket.URL + "/x")
			assert.Equal(t, name == "role", asked.Load() > 0)
			if c.want == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, c.want)
			assert.NotRegexp(t, bucket.User+"|"+bucket.Password, err.Error())
		})
	}
}

func TestAProfileGivesTheEndpointAndTheRegion(t *testing.T) {
	variables{"AWS_CONFIG_FILE": "[default]\nregion = here\nendpoint_url = http://127.0.0.1:9\n"}.only(t)
	s, err := readSettings()
	require.NoError(t, err)
	assert.Equal(t, "here http://127.0.0.1:9", s.region+" "+s.endpoint.String())
}

func TestTLSNeedsATrustedCertificate(t *testing.T) {
	bucket, plain := behind(t, s3server.Sound)
	secure := httptest.NewUnstartedServer(plain.Config.Handler)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	v := variables{"AWS_ENDPOINT_URL": secure.URL, "AWS_ACCESS_KEY_ID": bucket.User, "AWS_SECRET_ACCESS_KEY": bucket.Password}
	v.only(t)
	require.ErrorContains(t, publish(t.Context(), bucket, []byte("x"), nil), "failed to verify certificate")
	v["AWS_CA_BUNDLE"] = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))
	v.only(t)
	require.NoError(t, publish(t.Context(), bucket, []byte("x"), nil))
	assert.Equal(t, "x", string(bucket.Get(t, "x")))
}

func TestAnEndpointThatIsNotReadIsNotTakenForAmazon(t *testing.T) {
	variables{"AWS_CONFIG_FILE": "[default]\nservices = own\n[services own]\ns3 =\n  endpoint_url = http://127.0.0.1:9\n"}.only(t)
	_, err := readSettings()
	require.ErrorContains(t, err, "has a services section")
}
