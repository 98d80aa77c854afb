package builtin

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"strings"

	"github.com/dgryski/go-farm"

	"example.com/sluice/internal/table"
)

var encodingFunctions = family{
	"md5": digest(md5.New), "sha1": digest(sha1.New), "sha256": digest(sha256.New), "sha512": digest(sha512.New),
	"farm_fingerprint": total(func(a args) table.Value { return table.Int64(int64(farm.Fingerprint64([]byte(a[0].Text())))) }),

	"to_hex": encoder(hex.EncodeToString), "to_base32": encoder(base32.StdEncoding.EncodeToString), "to_base64": encoder(base64.StdEncoding.EncodeToString),
	"from_hex": decoder(fromHex), "from_base64": decoder(fromBase64),
	"from_base32": decoder(func(text string) (table.Value, error) {
		return decoded(base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString(strings.ToUpper(strings.TrimRight(text, "="))))
	}),
}

func digest(start func() hash.Hash) definition {
	return total(func(a args) table.Value {
		h := start()
		h.Write([]byte(a[0].Text()))
		return table.Bytes(h.Sum(nil))
	})
}

func encoder(encode func([]byte) string) definition {
	return total(func(a args) table.Value { return table.String(encode([]byte(a[0].Text()))) })
}

func decoder(decode func(string) (table.Value, error)) definition {
	return strict(func(_ *Signature, a args) (table.Value, error) { return decode(a[0].Text()) })
}

func decoded(data []byte, err error) (table.Value, error) { return table.Bytes(data), err }

func fromHex(text string) (table.Value, error) {
	return decoded(hex.DecodeString(strings.Repeat("0", len(text)%2) + text))
}

func fromBase64(text string) (table.Value, error) {
	return decoded(base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.Join(strings.Fields(text), ""), "=")))
}
