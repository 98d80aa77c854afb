package builtin

import (
	"encoding/binary"
	"math"
	"net"
	"net/netip"
	"regexp"
	"strings"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"

	"example.com/sluice/internal/table"
)

// These only read and write text: none touches a network.
var netFunctions = family{
	"net.ip_from_string": strict(ipFromString), "net.safe_ip_from_string": strict(safely(ipFromString)),
	"net.ip_to_string": strict(func(_ *Signature, a args) (table.Value, error) {
		if address, ok := netip.AddrFromSlice([]byte(a[0].Text())); ok {
			return table.String(address.String()), nil
		}
		return fail("an address has 4 or 16 bytes")
	}),
	"net.ip_net_mask": strict(func(_ *Signature, a args) (table.Value, error) { return masked(nil, a[0].Int64(), a[1].Int64()) }),
	"net.ip_trunc": strict(func(_ *Signature, a args) (table.Value, error) {
		return masked([]byte(a[0].Text()), int64(len(a[0].Text())), a[1].Int64())
	}),
	"net.ipv4_from_int64": strict(func(_ *Signature, a args) (table.Value, error) {
		if n := a[0].Int64(); n < math.MinInt32 || n > math.MaxUint32 {
			return fail("%d does not fit in 32 bits", n)
		}
		return table.Bytes(binary.BigEndian.AppendUint32(nil, uint32(a[0].Int64()))), nil
	}),
	"net.ipv4_to_int64": strict(func(_ *Signature, a args) (table.Value, error) {
		if len(a[0].Text()) != 4 {
			return fail("an IPv4 address has 4 bytes")
		}
		return table.Int64(int64(binary.BigEndian.Uint32([]byte(a[0].Text())))), nil
	}),
	"net.host":          total(func(a args) table.Value { return nonEmpty(hostOf(a[0].Text())) }),
	"net.public_suffix": total(func(a args) table.Value { return nonEmpty(domainOf(a[0].Text(), 0)) }),
	"net.reg_domain":    total(func(a args) table.Value { return nonEmpty(domainOf(a[0].Text(), 1)) }),
}

func ipFromString(_ *Signature, a args) (table.Value, error) {
	address, err := netip.ParseAddr(a[0].Text())
	if err != nil || address.Zone() != "" {
		return fail("%s is not an IP address", table.Quote(a[0].Text()))
	}
	return table.Bytes(address.AsSlice()), nil
}

// masked returns the mask itself if there is no address.
func masked(address []byte, size, prefix int64) (table.Value, error) {
	if size != 4 && size != 16 || prefix < 0 || prefix > 8*size {
		return fail("an address has 4 or 16 bytes, and a prefix no more bits than it")
	}
	mask := net.CIDRMask(int(prefix), int(8*size))
	for i, b := range address {
		mask[i] &= b
	}
	return table.Bytes(mask), nil
}

func nonEmpty(text string) table.Value {
	if text == "" {
		return table.Null
	}
	return table.String(text)
}

var urlHost = regexp.MustCompile(`^(?:(?:[A-Za-z][A-Za-z0-9+.-]*:)?//)?(?:[^/?#]*@)?(\[[^\]/?#]*\]|[^:/?#]*)`)

func hostOf(url string) string { return urlHost.FindStringSubmatch(strings.TrimSpace(url))[1] }

// domainOf returns the host's ICANN suffix with so many more labels, as the URL spells them.
func domainOf(url string, more int) string {
	host := hostOf(url)
	name, err := idna.ToASCII(strings.ToLower(strings.TrimSuffix(host, ".")))
	if err != nil || strings.Contains(name, "..") {
		return ""
	}
	suffix, icann := publicsuffix.PublicSuffix(name)
	for !icann {
		_, parent, ok := strings.Cut(suffix, ".")
		if !ok {
			return ""
		}
		suffix, icann = publicsuffix.PublicSuffix(parent)
	}
	labels, drop := strings.Split(host, "."), strings.Count(name, ".")-strings.Count(suffix, ".")-more
	if drop < 0 || drop >= len(labels) || labels[drop] == "" {
		return ""
	}
	return strings.Join(labels[drop:], ".")
}
