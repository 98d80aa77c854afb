package project

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"example.com/sluice/internal/fault"
)

// ListenAddress returns the address to listen at. It refuses settings that would serve the network unprotected.
func (c Config) ListenAddress() (*net.TCPAddr, error) {
	at, err := net.ResolveTCPAddr("tcp", c.Listen)
	switch {
	case err != nil:
		return nil, fmt.Errorf("listen: %w", err)
	case !at.IP.IsLoopback() && !c.Security.MayExpose():
		return nil, fmt.Errorf("%s is beyond loopback, which takes both security.tls and security.tokens in sluice.yaml; "+
			"if something else guards the network, set security.allow_insecure: true", c.Listen)
	case c.Security.TLS != nil && !c.Security.AllowInsecure && c.Messages != nil && strings.HasPrefix(c.Messages.Advertise, "http://"):
		return nil, errors.New("the server speaks TLS, so the URL that the message service advertises must begin with https://")
	}
	return at, nil
}

// UnsetExcept is Unset without the faults of some settings, such as store.password.
func (p *Project) UnsetExcept(settings []string) fault.List {
	return slices.DeleteFunc(slices.Clone(p.Unset), func(f fault.Fault) bool {
		return slices.ContainsFunc(settings, func(path string) bool { return p.origin.Places[path] == f.Position })
	})
}

// HostNames lists the names that the settings give the server.
func (c Config) HostNames() []string {
	names := append([]string{strings.ToLower((&url.URL{Host: c.Listen}).Hostname())}, c.Security.Hosts...)
	if c.Messages != nil {
		if advertised, err := url.Parse(c.Messages.Advertise); err == nil {
			names = append(names, strings.ToLower(advertised.Hostname()))
		}
	}
	return names
}

// NeedsRestartFor reports whether an edit changes what a running process cannot.
func (c Config) NeedsRestartFor(edited Config) bool {
	if was := c.Messages; was != nil && was.NextStore == nil && edited.Messages != nil { // one may be added at any time
		edited.Messages = new(*edited.Messages)
		edited.Messages.NextStore = nil
	}
	return !reflect.DeepEqual(c.fixed(), edited.fixed())
}

func (c Config) fixed() Config {
	c.Sources, c.External, c.Replaces, c.FeatureServices = nil, nil, nil, nil
	c.Derive, c.Runner = Derive{}, ""
	c.Store.FillRate, c.Warehouse.LogRetention = 0, 0
	return c
}
