package capture

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"hash"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// hasher is for one goroutine.
type hasher struct {
	mac     hash.Hash
	scratch []byte
}

func newHasher(key string) *hasher { return &hasher{mac: hmac.New(sha256.New, []byte(key))} }

func (h *hasher) sum(text string) string {
	h.mac.Reset()
	h.scratch = append(h.scratch[:0], text...)
	h.mac.Write(h.scratch)
	h.scratch = h.mac.Sum(h.scratch[:0])
	return hex.EncodeToString(h.scratch)
}

// derive gives a secret for a purpose. No value has it as its hash, since a value's text is UTF-8.
func derive(key, purpose string) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte("\xff" + purpose))
	return mac.Sum(nil)
}

// sealer encrypts cursors. A cursor spells a row's key, which may be hashed, and cuts hold it.
type sealer struct{ cipher.AEAD }

func newSealer(key string) sealer {
	block, _ := aes.NewCipher(derive(key, "cursor")) // the key has a valid length
	aead, _ := cipher.NewGCMWithRandomNonce(block)   // the block is AES
	return sealer{aead}
}

func (s sealer) seal(cursor string) string {
	if cursor == "" {
		return ""
	}
	return base64.RawStdEncoding.EncodeToString(s.Seal(nil, nil, []byte(cursor), nil))
}

func (s sealer) open(sealed string) (string, error) {
	data, err := base64.RawStdEncoding.DecodeString(sealed)
	if err == nil && sealed != "" {
		data, err = s.Open(nil, nil, data, nil)
	}
	if err != nil {
		return "", errors.New("its cursor was made with another hash_key; ask for a new snapshot")
	}
	return string(data), nil
}

// lenientJSON takes, and leaves as it is, whatever a database may hold.
var lenientJSON = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true)}

// maskJSON hides a document's members. A path passes through arrays to each of their elements.
func (t *treatment) maskJSON(h *hasher, text string) (string, error) {
	var masked bytes.Buffer
	err := t.copyJSON(h, jsontext.NewDecoder(strings.NewReader(text), lenientJSON...), jsontext.NewEncoder(&masked, lenientJSON...))
	return strings.TrimSuffix(masked.String(), "\n"), err
}

func (t *treatment) copyJSON(h *hasher, in *jsontext.Decoder, out *jsontext.Encoder) error {
	kind := in.PeekKind()
	if t == nil || t.hash || kind != '{' && kind != '[' {
		value, err := in.ReadValue()
		switch {
		case err != nil:
			return err
		case t == nil || !t.hash || kind == 'n':
			return out.WriteValue(value)
		case kind == '"':
			value, _ = jsontext.AppendUnquote(nil, value) // it gives all of the text even if some is not UTF-8
		}
		return out.WriteToken(jsontext.String(h.sum(string(value))))
	}
	if err := copyToken(in, out); err != nil {
		return err
	}
	for next := in.PeekKind(); next != '}' && next != ']'; next = in.PeekKind() {
		var err error
		if kind == '[' {
			err = t.copyJSON(h, in, out)
		} else {
			err = t.copyMember(h, in, out)
		}
		if err != nil {
			return err
		}
	}
	return copyToken(in, out)
}

func (t *treatment) copyMember(h *hasher, in *jsontext.Decoder, out *jsontext.Encoder) error {
	name, err := in.ReadToken()
	if err != nil {
		return err
	}
	member := t.members[name.String()]
	if member != nil && member.exclude {
		return in.SkipValue()
	}
	if err := out.WriteToken(name); err != nil {
		return err
	}
	return member.copyJSON(h, in, out)
}

func copyToken(in *jsontext.Decoder, out *jsontext.Encoder) error {
	token, err := in.ReadToken()
	if err != nil {
		return err
	}
	return out.WriteToken(token)
}
