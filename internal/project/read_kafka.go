package project

import (
	"strings"

	"example.com/sluice/internal/project/document"
)

// Kafka chooses the log: the embedded broker unless Brokers is set.
type Kafka struct {
	Brokers []string
	// Listen pins the embedded broker's address.
	Listen string
	TLS    *TLS
	SASL   *KafkaSASL
}

// KafkaSASL is kafka.sasl.
type KafkaSASL struct {
	// Mechanism is in lower case.
	Mechanism                        string
	User, TokenFile, ClientID, Scope string
	Password, TokenURL, ClientSecret Secret
	Extensions                       map[string]string
}

func (k *Kafka) read(f *document.Fields) {
	brokers, listen := f.Get("brokers"), f.Get("listen")
	k.Brokers, k.Listen = addresses(brokers, "a list of HOST:PORT", isAddress), address(listen)
	if len(k.Brokers) > 0 && k.Listen != "" {
		listen.Faultf("listen is for the embedded broker, which does not run when brokers is set; remove one of them")
	}
	k.TLS = readTLS(f)
	if login := f.Get("sasl"); f.Has("sasl") {
		k.SASL = &KafkaSASL{}
		login.Fields(k.SASL.read)
	}
	if !brokers.Given() && (k.TLS != nil || k.SASL != nil) {
		brokers.Faultf("tls and sasl need brokers; the embedded broker listens on loopback only, and has neither")
	}
}

func (s *KafkaSASL) read(f *document.Fields) {
	const mechanisms = "plain, scram-sha-256, scram-sha-512 or oauthbearer"
	s.Mechanism = document.Setting(f.Need("mechanism", "one of "+mechanisms), mechanisms, func(name string) (string, bool) {
		name = strings.ToLower(name)
		return name, name == "plain" || name == "scram-sha-256" || name == "scram-sha-512" || name == "oauthbearer"
	})
	bearer := s.Mechanism == "oauthbearer"
	// setting reads a key that only some logins have. With no mechanism there is nothing to hold it against.
	setting := func(key string, applies bool, needed string) document.Value {
		if applies && needed != "" && s.Mechanism != "" {
			return f.Need(key, needed)
		}
		v := f.Get(key)
		if v.Given() && !applies && s.Mechanism != "" {
			if bearer && key != "user" && key != "password" {
				v.Faultf("%s has no use beside token_file; remove one of them", key)
			} else {
				v.Faultf("%s has no use with the mechanism %s; remove it", key, s.Mechanism)
			}
		}
		return v
	}
	s.User = text(setting("user", !bearer, "the name to log in with"))
	s.Password = Secret(text(setting("password", !bearer, "such as ${KAFKA_PASSWORD}")))
	s.TokenFile = text(setting("token_file", bearer, ""))
	granted := bearer && !f.Has("token_file")
	s.TokenURL = webURL(setting("token_url", granted, "the address that issues tokens, or else token_file"))
	s.ClientID = text(setting("client_id", granted, "the name by which token_url knows Sluice"))
	s.ClientSecret = Secret(text(setting("client_secret", granted, "such as ${KAFKA_CLIENT_SECRET}")))
	s.Scope = text(setting("scope", granted, ""))
	s.Extensions = map[string]string{}
	for _, e := range setting("extensions", bearer, "").Entries() {
		s.Extensions[e.Key] = text(e.Value)
	}
}
