package testenv

import (
	"bytes"
	"encoding/binary"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Proxy stands between a client and a test server, so that the test can break their connections.
type Proxy struct {
	Address string
	// Accepted counts the connections so far.
	Accepted atomic.Int64

	listener  net.Listener
	accepting sync.WaitGroup

	mu      sync.Mutex
	conns   []net.Conn
	stalled bool
	delay   time.Duration
}

// NewProxy relays to a loopback address until the test ends. Where a Kafka broker gives its own address, it gives the proxy's.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	return NewProxyAt(t, "127.0.0.1:0", target)
}

// NewProxyAt is NewProxy at a given loopback address, as for a server that comes back there.
func NewProxyAt(t testing.TB, address, target string) *Proxy {
	t.Helper()
	return newProxy(t, address, target, func(p *Proxy) []respelling {
		return []respelling{{AsKafkaSpells(target)[0], AsKafkaSpells(p.Address)[0]}}
	})
}

// NewClusterProxies gives a proxy for each node of a cluster. The one for 127.0.0.N is at 127.0.BLOCK.N,
// on the same port, and a client that finds the nodes through one proxy finds the others. Block is from 1 to 9.
func NewClusterProxies(t testing.TB, block byte, nodes []string, spell Spelling) []*Proxy {
	t.Helper()
	var addresses []string
	var respellings []respelling
	for _, node := range nodes {
		address := InBlock(node, block)
		addresses = append(addresses, address)
		for i, old := range spell(node) {
			respellings = append(respellings, respelling{old, spell(address)[i]})
		}
	}
	proxies := make([]*Proxy, len(nodes))
	for i, node := range nodes {
		proxies[i] = newProxy(t, addresses[i], node, func(*Proxy) []respelling { return respellings })
	}
	return proxies
}

// InBlock turns 127.0.0.N:PORT into 127.0.BLOCK.N:PORT.
func InBlock(address string, block byte) string {
	at := netip.MustParseAddrPort(address)
	ip := at.Addr().As4()
	ip[2] = block
	return netip.AddrPortFrom(netip.AddrFrom4(ip), at.Port()).String()
}

// respelling replaces a server's address in its replies.
type respelling struct{ old, replacement []byte }

func newProxy(t testing.TB, address, target string, respell func(*Proxy) []respelling) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{Address: listener.Addr().String(), listener: listener}
	respellings := respell(p)
	var relaying sync.WaitGroup
	t.Cleanup(func() {
		p.Close()
		relaying.Wait()
	})
	p.accepting.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", target)
			if err != nil {
				near.Close()
				continue
			}
			p.Accepted.Add(1)
			p.mu.Lock()
			p.conns = append(p.conns, near, far)
			p.mu.Unlock()
			relaying.Go(func() { p.relay(near, far, nil) })
			relaying.Go(func() { p.relay(far, near, respellings) })
		}
	})
	return p
}

// Spelling gives the forms that a server's own address has in its replies.
type Spelling func(address string) [][]byte

// AsKafkaSpells is the Spelling of a broker.
func AsKafkaSpells(address string) [][]byte {
	at := netip.MustParseAddrPort(address)
	return [][]byte{binary.BigEndian.AppendUint32([]byte(at.Addr().String()), uint32(at.Port()))}
}

// AsCQLSpells is the Spelling of a Cassandra node, in a row and in an event.
func AsCQLSpells(address string) [][]byte {
	at := netip.MustParseAddrPort(address)
	ip := at.Addr().AsSlice()
	return [][]byte{append([]byte{0, 0, 0, 4}, ip...), binary.BigEndian.AppendUint32(append([]byte{4}, ip...), uint32(at.Port()))}
}

func (p *Proxy) relay(from, to net.Conn, respellings []respelling) {
	defer to.Close()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		p.mu.Lock()
		stalled, delay := p.stalled, p.delay
		p.mu.Unlock()
		time.Sleep(delay)
		if err == nil && !stalled {
			piece := buffer[:n]
			for _, r := range respellings {
				if bytes.Contains(piece, r.old) {
					piece = bytes.ReplaceAll(piece, r.old, r.replacement)
				}
			}
			_, err = to.Write(piece)
		}
		if err != nil {
			return
		}
	}
}

// Stall drops all that is sent, and tells neither side, until the next Cut.
func (p *Proxy) Stall() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stalled = true
}

// Slow holds up each piece that is sent, in either direction. A delay of 0 ends that.
func (p *Proxy) Slow(delay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delay = delay
}

// Cut closes every connection. New ones work.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		conn.Close()
	}
	p.conns, p.stalled = nil, false
}

// Close ends every connection, and refuses new ones.
func (p *Proxy) Close() {
	p.listener.Close()
	p.accepting.Wait()
	p.Cut()
}
