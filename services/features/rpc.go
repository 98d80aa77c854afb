package features

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"

	"connectrpc.com/connect"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/types/known/timestamppb"

	"example.com/sluice/client/sluicev1"
	"example.com/sluice/internal/strictjson"
	"example.com/sluice/internal/table"
)

// RPCRoute is the http.ServeMux pattern under which to mount a Service's RPC handler.
const RPCRoute = "/" + sluicev1.FeatureServiceName + "/"

// RPC serves sluice.v1.FeatureService, in gRPC and in JSON.
func (s *Service) RPC() http.Handler {
	// Compressing a small reply takes longer than sending it.
	_, handler := sluicev1.NewFeatureServiceHandler(rpc{s},
		connect.WithReadMaxBytes(MaxRequestBytes), connect.WithCompressMinBytes(1<<20), strictjson.Codecs())
	return s.admit(handler)
}

type rpc struct{ *Service }

var codes = map[int]connect.Code{
	http.StatusBadRequest: connect.CodeInvalidArgument, http.StatusNotFound: connect.CodeNotFound,
	http.StatusRequestEntityTooLarge: connect.CodeResourceExhausted, http.StatusTooManyRequests: connect.CodeResourceExhausted,
	http.StatusServiceUnavailable: connect.CodeUnavailable, http.StatusGatewayTimeout: connect.CodeDeadlineExceeded,
}

func (s rpc) GetFeatures(ctx context.Context, call *connect.Request[sluicev1.GetFeaturesRequest]) (*connect.Response[sluicev1.GetFeaturesResponse], error) {
	r, err := requestOf(call.Msg)
	var p *plan
	if err == nil {
		p, err = s.answer(ctx, r)
	}
	if err != nil {
		return nil, connect.NewError(codes[statusOf(err)], err)
	}
	reply := &sluicev1.GetFeaturesResponse{}
	for _, f := range p.features {
		reply.Features = append(reply.Features, f.message())
	}
	return connect.NewResponse(reply), nil
}

func requestOf(message *sluicev1.GetFeaturesRequest) (request, error) {
	r := request{Features: message.GetFeatures(), FeatureService: message.GetFeatureService(), FullFeatureNames: true}
	for _, name := range slices.Sorted(maps.Keys(message.GetEntities())) {
		column := entityColumn{name: name}
		for i, v := range message.GetEntities()[name].GetValues() {
			raw, err := keyJSON(v)
			if err != nil {
				return r, invalid("entities.%.60s[%d]: %v", name, i, err)
			}
			column.values = append(column.values, raw)
		}
		r.Entities = append(r.Entities, column)
	}
	return r, r.check()
}

// keyJSON spells a key as Feast's request would.
func keyJSON(v *sluicev1.Value) (jsontext.Value, error) {
	switch kind := v.GetKind().(type) {
	case *sluicev1.Value_BoolValue:
		return json.Marshal(kind.BoolValue)
	case *sluicev1.Value_Int64Value:
		return json.Marshal(kind.Int64Value)
	case *sluicev1.Value_StringValue:
		return json.Marshal(kind.StringValue)
	case *sluicev1.Value_BytesValue:
		return json.Marshal(kind.BytesValue)
	case *sluicev1.Value_TimestampValue:
		return json.Marshal(kind.TimestampValue.AsTime())
	default:
		return nil, errors.New("a key needs one of string_value, int64_value, bool_value, bytes_value and timestamp_value")
	}
}

var statuses = map[Status]sluicev1.FeatureStatus{
	Present: sluicev1.FeatureStatus_FEATURE_STATUS_PRESENT, NullValue: sluicev1.FeatureStatus_FEATURE_STATUS_NULL_VALUE,
	NotFound: sluicev1.FeatureStatus_FEATURE_STATUS_NOT_FOUND, Expired: sluicev1.FeatureStatus_FEATURE_STATUS_OUTSIDE_MAX_AGE,
}

func (f output) message() *sluicev1.FeatureColumn {
	entities, of := f.lookup.entities, f.lookup.table.Features[f.column].Type
	column := &sluicev1.FeatureColumn{
		Name: f.ref, Values: make([]*sluicev1.Value, len(entities)),
		Statuses: make([]sluicev1.FeatureStatus, len(entities)), WrittenMicros: make([]int64, len(entities)),
	}
	for i, e := range entities {
		v, status := f.cell(i)
		if column.Values[i], column.Statuses[i] = valueMessage(of, v), statuses[status]; status != NotFound {
			column.WrittenMicros[i] = e.Written.UnixMicro()
		}
	}
	return column
}

func valueMessage(of table.Type, v table.Value) *sluicev1.Value {
	message := &sluicev1.Value{}
	switch kind := v.Kind(); {
	case kind == table.KindNull:
	case kind == table.KindBool:
		message.Kind = &sluicev1.Value_BoolValue{BoolValue: v.Bool()}
	case kind == table.KindInt64:
		message.Kind = &sluicev1.Value_Int64Value{Int64Value: v.Int64()}
	case kind == table.KindFloat64:
		message.Kind = &sluicev1.Value_Float64Value{Float64Value: v.Float64()}
	case kind == table.KindBytes:
		message.Kind = &sluicev1.Value_BytesValue{BytesValue: []byte(v.Text())}
	case kind == table.KindTimestamp:
		message.Kind = &sluicev1.Value_TimestampValue{TimestampValue: timestamppb.New(v.Time())}
	case kind == table.KindArray && of.Elem.Kind == table.KindFloat64:
		numbers := make([]float64, len(v.Items()))
		for i, item := range v.Items() {
			numbers[i] = item.Float64()
		}
		message.Kind = &sluicev1.Value_Float64SValue{Float64SValue: &sluicev1.Float64S{Values: numbers}}
	case kind == table.KindArray:
		items := &sluicev1.Values{}
		for _, item := range v.Items() {
			items.Values = append(items.Values, valueMessage(*of.Elem, item))
		}
		message.Kind = &sluicev1.Value_ArrayValue{ArrayValue: items}
	case kind == table.KindStruct:
		fields := &sluicev1.Fields{Names: of.Fields.Names()}
		for i, item := range v.Items() {
			fields.Values = append(fields.Values, valueMessage(of.Fields[i].Type, item))
		}
		message.Kind = &sluicev1.Value_StructValue{StructValue: fields}
	default:
		message.Kind = &sluicev1.Value_StringValue{StringValue: v.String()}
	}
	return message
}
