package launch

import (
	"context"
	"io"
	"net"
	"sync/atomic"
	"testing"
)

// A relay passes connections on, as a network that can fail does.
type relay struct {
	address string
	close   func()
	// cut makes it swallow whatever is sent.
	cut atomic.Bool
}

func newRelay(t *testing.T, from, to string) *relay {
	listener, err := net.Listen("tcp", from)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	r := &relay{address: listener.Addr().String(), close: cancel}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", to)
			if err != nil {
				_ = near.Close()
				continue
			}
			context.AfterFunc(ctx, func() { _, _ = near.Close(), far.Close() })
			go r.pass(near, far)
			go r.pass(far, near)
		}
	}()
	return r
}

func (r *relay) pass(from io.Reader, to io.WriteCloser) {
	buf := make([]byte, 4096)
	for {
		n, err := from.Read(buf)
		if !r.cut.Load() {
			if _, _ = to.Write(buf[:n]); err != nil {
				_ = to.Close()
			}
		}
		if err != nil {
			return
		}
	}
}
