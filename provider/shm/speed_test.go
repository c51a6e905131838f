//go:build linux

package shm_test

import (
	"encoding/hex"
	"testing"

	"fibench/fabric"
)

// BenchmarkSoftwareCost is all the work for one tagged message, without the crossing between CPUs.
func BenchmarkSoftwareCost(b *testing.B) {
	s := openSideWith(fabric.Config{Provider: "shm", Threading: fabric.ThreadDomain}, fabric.WaitNone)
	defer s.close()
	s.meet(hex.EncodeToString(s.Name()))
	out := fabric.Message{Buf: make([]byte, 8), Flags: fabric.Tagged}
	in := fabric.Message{Buf: make([]byte, 8), Flags: fabric.Tagged}
	in.Region = must(s.domain.Register(in.Buf, fabric.RegionConfig{Access: fabric.Local}))
	defer func() { check(in.Region.Close()) }()
	entries := make([]fabric.Completion, 64)
	b.ReportAllocs()
	for b.Loop() {
		check(s.Recv(&in))
		check(s.Inject(&out))
		must(s.cq.Read(entries))
	}
}
