package messages

import (
	"context"
	"net/http"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	pb "example.com/sluice/client/sluicev1"
	"example.com/sluice/internal/admission"
)

// The memory for each byte of a request, which is read, parsed and logged, and of a page, which is encoded in a buffer that grows.
const bodyFactor, pageFactor = 4, 2

// DefaultCacheBytes is the size of the cache where memory is plentiful.
const DefaultCacheBytes = 256 << 20

// clientTimeout is how long a client has to send a request, and again to take the reply.
const clientTimeout = 30 * time.Second

func (s *Service) admit(next http.Handler) http.Handler {
	return admission.Policy{Pool: s.Memory, BodyFactor: bodyFactor, Timeout: clientTimeout}.Handler(next)
}

// admitPages refuses a page that there is no memory to send. No other reply is large, and a write's must not be refused once it is made.
func admitPages(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, call connect.AnyRequest) (connect.AnyResponse, error) {
		reply, err := next(ctx, call)
		if err != nil {
			return nil, err
		}
		if page, ok := reply.Any().(*pb.ListMessagesResponse); ok {
			if err := admission.Reserve(ctx, pageFactor*int64(proto.Size(page))); err != nil {
				return nil, connect.NewError(connect.CodeResourceExhausted, err)
			}
		}
		return reply, nil
	}
}
