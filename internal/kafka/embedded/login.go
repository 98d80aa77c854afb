package embedded

import (
	"bytes"
	"crypto/rand"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/sluice/internal/access"
)

// The broker's users. A caller becomes one by the scopes of its token, whatever name it gives.
const (
	administrator   = "administer"
	publisher       = "publish"
	reader          = "read"
	publisherReader = "publish-and-read"
)

// logins checks passwords in place of kfake, which would write the tokens to its folder and go on taking those that
// have been withdrawn, and which lets an unknown user in with an empty password.
type logins struct {
	access *Access
	// secret is the password of all kfake's users. It is new at each start, and only this process knows it.
	secret string
}

func newLogins(a *Access) *logins { return &logins{access: a, secret: rand.Text()} }

// user returns "" for a password that gives no right.
func (l *logins) user(password string) string {
	scope := l.access.Tokens.Scope(password)
	if scope&access.PII == 0 && l.access.Personal != nil && l.access.Personal() {
		scope &^= access.Read
	}
	switch {
	case scope&access.Administer != 0 || subtle.ConstantTimeCompare([]byte(password), []byte(l.secret)) == 1:
		return administrator
	case scope&access.Publish != 0 && scope&access.Read != 0:
		return publisherReader
	case scope&access.Publish != 0:
		return publisher
	case scope&access.Read != 0:
		return reader
	}
	return ""
}

// guarded lets kfake see no request of a caller's but those that lead to a login, until it has logged in.
type guarded struct {
	net.Listener
	logins *logins
}

const (
	maxLoginBytes = 16 << 10
	loginPatience = time.Minute
)

func (g guarded) Accept() (net.Conn, error) {
	conn, err := g.Listener.Accept()
	if err != nil {
		return nil, err
	}
	_ = conn.SetReadDeadline(time.Now().Add(loginPatience)) // a closed connection fails its first read
	return &guardedConn{Conn: conn, logins: g.logins}, nil
}

type guardedConn struct {
	net.Conn
	logins   *logins
	admitted bool
	passed   bytes.Buffer // what kfake has yet to read of the last request
}

func (c *guardedConn) Read(p []byte) (int, error) {
	if c.passed.Len() == 0 && !c.admitted {
		if err := c.screen(); err != nil {
			c.Close()
			return 0, err
		}
	}
	if c.passed.Len() > 0 {
		return c.passed.Read(p)
	}
	return c.Conn.Read(p)
}

var errNoLogin = errors.New("the caller has not logged in")

// screen reads one request, and passes it on if it may come before a login.
func (c *guardedConn) screen() error {
	var size uint32
	if err := binary.Read(c.Conn, binary.BigEndian, &size); err != nil {
		return err
	}
	if size > maxLoginBytes {
		return errNoLogin
	}
	frame := make([]byte, size)
	if _, err := io.ReadFull(c.Conn, frame); err != nil {
		return err
	}
	header := kbin.Reader{Src: frame}
	key, version, correlation := kmsg.Key(header.Int16()), header.Int16(), header.Int32()
	switch {
	case !header.Ok():
		return errNoLogin
	case key == kmsg.ApiVersions || key == kmsg.SASLHandshake:
		c.passed.Write(binary.BigEndian.AppendUint32(nil, size))
		c.passed.Write(frame)
		return nil
	case key == kmsg.SASLAuthenticate:
		return c.logIn(header, version, correlation)
	}
	return errNoLogin
}

// logIn takes a login by PLAIN, and passes on one for the user that its password stands for.
func (c *guardedConn) logIn(rest kbin.Reader, version int16, correlation int32) error {
	request := kmsg.NewPtrSASLAuthenticateRequest()
	request.Version = version
	rest.NullableString() // the client's id
	if request.IsFlexible() && rest.Uvarint() != 0 {
		return errNoLogin // no tags are defined for a request's header
	}
	if !rest.Ok() || request.ReadFrom(rest.Src) != nil {
		return errNoLogin
	}
	var user string
	if parts := strings.Split(string(request.SASLAuthBytes), "\x00"); len(parts) == 3 {
		user = c.logins.user(parts[2])
	}
	if user == "" {
		return errors.Join(errNoLogin, c.refuse(request, correlation))
	}
	request.SASLAuthBytes = []byte("\x00" + user + "\x00" + c.logins.secret)
	c.passed.Write(kmsg.NewRequestFormatter().AppendRequest(nil, request, correlation))
	c.admitted = true
	return c.SetReadDeadline(time.Time{})
}

func (c *guardedConn) refuse(request *kmsg.SASLAuthenticateRequest, correlation int32) error {
	response := kmsg.NewPtrSASLAuthenticateResponse()
	response.Version, response.ErrorCode = request.Version, kerr.SaslAuthenticationFailed.Code
	response.ErrorMessage = new("use the mechanism PLAIN, with one of Sluice's security.tokens as the password")
	body := kbin.AppendInt32(nil, correlation)
	if response.IsFlexible() {
		body = append(body, 0) // no tags
	}
	_, err := c.Write(kbin.AppendBytes(nil, response.AppendTo(body)))
	return err
}
