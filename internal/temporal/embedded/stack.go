package embedded

import (
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
)

// handlerStack is about what a call needs on its way through the server's interceptors.
const handlerStack = 20 << 10

// Each call runs on a new goroutine, whose stack would be copied several times as it
// deepens, at about 4% of a turn's processor time. Decoding the request is the only hook that early.
func init() { encoding.RegisterCodecV2(stackGrowingCodec{encoding.GetCodecV2(proto.Name)}) }

type stackGrowingCodec struct{ encoding.CodecV2 }

func (c stackGrowingCodec) Unmarshal(data mem.BufferSlice, into any) error {
	growStack(data.Len() % handlerStack)
	return c.CodecV2.Unmarshal(data, into)
}

// growStack takes an index so that the compiler keeps the frame.
//
//go:noinline
func growStack(index int) byte {
	var frame [handlerStack]byte
	frame[index] = 1
	return frame[handlerStack-1-index]
}
