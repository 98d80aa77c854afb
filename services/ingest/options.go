package ingest

import (
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/transform"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/rowtext"
	"example.com/sluice/internal/table"
)

// options say how to read a request; see client.PublishOptions.
type options struct {
	csv         bool
	skipInvalid bool
	null        string
	parser      table.Parser
	decoder     transform.Transformer
}

func readOptions(req *http.Request) (options, error) {
	o := options{parser: table.Parser{InlineJSON: true}}
	if coding := req.Header.Get("Content-Encoding"); coding != "" && coding != "identity" && coding != "gzip" {
		return o, refuse(http.StatusUnsupportedMediaType, "the request is compressed with %s; send it plain, or use gzip", table.Quote(coding))
	}
	media, parameters, _ := mime.ParseMediaType(req.Header.Get("Content-Type")) // any type but these is JSON Lines
	o.csv = media == "text/csv" || media == "application/csv" || media == "text/tab-separated-values"
	var err error
	if o.decoder, err = decoderOf(parameters["charset"]); err != nil {
		return o, err
	}
	return o, readQuery(req, map[string]setter{
		"skip_invalid":   boolean(&o.skipInvalid),
		"ignore_unknown": boolean(&o.parser.IgnoreUnknown),
		"truncate_times": boolean(&o.parser.TruncateTimes),
		"date_order":     choice(&o.parser.DateOrder, rowtext.DateOrders),
		"decimal":        choice(&o.parser.Decimal, rowtext.DecimalMarks),
		"null":           func(text string) error { o.null = text; return nil },
	})
}

// setter takes the value of a query parameter.
type setter func(text string) error

func readQuery(req *http.Request, setters map[string]setter) error {
	query, err := url.ParseQuery(req.URL.RawQuery)
	if err != nil {
		return refuse(http.StatusBadRequest, "the URL's query is malformed: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		set := setters[name]
		if set == nil {
			return refuse(http.StatusBadRequest, "there is no option %s%s", table.Quote(name), fault.Hint(name, slices.Sorted(maps.Keys(setters))))
		}
		if err := set(query.Get(name)); err != nil {
			return refuse(http.StatusBadRequest, "the option %s cannot be %s; %v", name, table.Quote(query.Get(name)), err)
		}
	}
	return nil
}

func choice[T any](into *T, choices map[string]T) setter {
	return func(text string) error {
		chosen, ok := choices[strings.ToLower(text)]
		if !ok {
			return fmt.Errorf("write %s", strings.Join(slices.Sorted(maps.Keys(choices)), " or "))
		}
		*into = chosen
		return nil
	}
}

// boolean takes a bare name for true.
func boolean(into *bool) setter {
	return func(text string) (err error) {
		if *into = true; text == "" {
			return nil
		}
		if *into, err = strconv.ParseBool(text); err != nil {
			return errors.New("write true or false")
		}
		return nil
	}
}

func decoderOf(name string) (transform.Transformer, error) {
	decoder, err := rowtext.Decoder(name)
	if err != nil {
		return nil, refuse(http.StatusUnsupportedMediaType, "%v", err)
	}
	return decoder, nil
}
