package deploy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/require"
)

// node stands in for a kubelet, as far as command lines can tell. Its pods share one jail, and differ in their loopback addresses.
type node struct {
	jail
	host    place
	objects map[string]object
}

type pod struct {
	InitContainers, Containers []container
	SecurityContext            struct{ RunAsUser, FSGroup json.Number }
	Volumes                    []volume
}

type volume struct {
	Name   string
	Secret *struct {
		SecretName  string
		DefaultMode os.FileMode
	}
	PersistentVolumeClaim *struct{ ClaimName string }
}

type container struct {
	Command    []string
	WorkingDir string
	Env        []struct {
		Name, Value string
		ValueFrom   struct {
			FieldRef         struct{ FieldPath string }
			ResourceFieldRef struct{ Resource string }
		}
	}
	Resources                     map[string]map[string]string
	VolumeMounts                  []struct{ Name, MountPath string }
	ReadinessProbe, LivenessProbe struct{ Exec struct{ Command []string } }
}

func newNode(t *testing.T, objects map[string]object) node {
	host, _ := newHost(t)
	n := node{newJail(t), host, objects}
	// Names come from /etc/hosts alone.
	write(t, n.path("/etc/nsswitch.conf"), "hosts: files\n")
	return n
}

// mount returns an object's pod, after it has put its volumes in place.
func (n node) mount(t *testing.T, o object) (p pod) {
	require.NoError(t, json.Unmarshal(o.Spec.Template.Spec, &p))
	owner := "0:" + p.SecurityContext.FSGroup.String()
	for _, c := range slices.Concat(p.InitContainers, p.Containers) {
		for _, m := range c.VolumeMounts {
			n.give(t, m.MountPath, owner)
			// The server has checked that there is one.
			v := p.Volumes[slices.IndexFunc(p.Volumes, func(v volume) bool { return v.Name == m.Name })]
			if v.PersistentVolumeClaim != nil {
				require.Equal(t, n.objects["PersistentVolumeClaim"].Metadata.Name, v.PersistentVolumeClaim.ClaimName)
			}
			if v.Secret == nil {
				require.NoError(t, os.Chmod(n.path(m.MountPath), 0o775))
				continue
			}
			require.Equal(t, n.objects["Secret"].Metadata.Name, v.Secret.SecretName)
			for name, data := range n.objects["Secret"].Data {
				require.NoError(t, os.WriteFile(n.path(m.MountPath, name), data, v.Secret.DefaultMode))
			}
			n.give(t, m.MountPath, owner)
		}
	}
	return p
}

// inside runs commands in a container of the pod that has some address.
func (n node) inside(t *testing.T, p pod, c container, address string) place {
	return n.enter(n.host, p.SecurityContext.RunAsUser.String(), cmp.Or(c.WorkingDir, "/"), c.variables(t, address)...)
}

// variables returns the container's environment.
func (c container) variables(t *testing.T, address string) (variables []string) {
	for _, v := range c.Env {
		value := expand([]string{v.Value}, variables)[0]
		if v.ValueFrom.FieldRef.FieldPath == "status.podIP" {
			value = address
		} else if bound, resource, ok := strings.Cut(v.ValueFrom.ResourceFieldRef.Resource, "."); ok {
			amount, err := humanize.ParseBytes(c.Resources[bound][resource])
			require.NoError(t, err)
			value = fmt.Sprint(amount)
		}
		variables = append(variables, v.Name+"="+value)
	}
	return variables
}

// expand replaces each $(NAME).
func expand(words, variables []string) []string {
	words = slices.Clone(words)
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		for i := range words {
			words[i] = strings.ReplaceAll(words[i], "$("+name+")", value)
		}
	}
	return words
}
