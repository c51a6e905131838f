//go:build linux

package engine_test

import (
	"bytes"
	"testing"

	"fibench/fabric"
	"fibench/fabric/fabrictest"
)

// cacheRig watches a domain's cache through the registrations that reach the device.
type cacheRig struct {
	*testing.T
	net *fabrictest.Network
	fabric.Domain
}

func newCacheRig(t *testing.T, limit int) cacheRig {
	net := network(fabrictest.Faults{RDMA: fabrictest.DeviceRDMA, RegistrationLimit: limit})
	return cacheRig{t, net, opened(net.Open(fabric.Config{}))(t)}
}

var always = fabric.RegionConfig{Access: fabric.Local, Cache: fabric.CacheAlways}

// hit registers and closes, and reports whether the device was spared.
func (r cacheRig) hit(buf []byte, config fabric.RegionConfig) bool {
	r.Helper()
	before := r.net.Registrations().Made
	region, err := r.Register(buf, config)
	must(r, err)
	must(r, region.Close())
	return r.net.Registrations().Made == before
}

func (r cacheRig) alloc(size int) []byte {
	buf, err := r.Alloc(size)
	must(r, err)
	return buf
}

func TestWhatIsCached(t *testing.T) {
	r := newCacheRig(t, 0)
	for name, c := range map[string]struct {
		buf    []byte
		config fabric.RegionConfig
		want   bool
	}{
		"allocated":     {r.alloc(64), fabric.RegionConfig{Access: fabric.Local}, true},
		"private":       {make([]byte, 64), fabric.RegionConfig{Access: fabric.Local}, false},
		"always":        {make([]byte, 64), always, true},
		"never":         {r.alloc(64), fabric.RegionConfig{Access: fabric.Local, Cache: fabric.CacheNever}, false},
		"remote access": {r.alloc(64), fabric.RegionConfig{Access: fabric.Remote, Cache: fabric.CacheAlways}, false},
		"chosen key":    {r.alloc(64), fabric.RegionConfig{Access: fabric.Local, KeyID: 5}, false},
	} {
		if r.hit(c.buf, c.config) {
			t.Errorf("%s: the first registration hit", name)
		}
		if got := r.hit(c.buf, c.config); got != c.want {
			t.Errorf("%s: second registration hit = %v, want %v", name, got, c.want)
		}
	}
}

func TestCacheIsBoundedAndDropsTheLeastRecentlyUsed(t *testing.T) {
	r := newCacheRig(t, 0)
	const count = 5000
	memory := make([]byte, count)
	favourite := make([]byte, 1)
	r.hit(favourite, always)
	for i := range count {
		if r.hit(memory[i:i+1], always); !r.hit(favourite, always) {
			t.Fatalf("the region in constant use was evicted after %d others", i)
		}
	}
	if live := r.net.Registrations().Live; live != 1024 {
		t.Errorf("%d idle registrations are kept, want 1024", live)
	}
	if !r.hit(memory[count-1023:][:1], always) || r.hit(memory[count-1024:][:1], always) {
		t.Error("the cache does not hold exactly the most recent regions")
	}
}

func TestCacheGivesWayToTheRegistrationLimit(t *testing.T) {
	r := newCacheRig(t, 3000)
	held := opened(r.Register(make([]byte, 1000), always))(t)
	old, recent := make([]byte, 1000), make([]byte, 1000)
	r.hit(old, always)
	r.hit(recent, always)
	r.hit(make([]byte, 1000), always)
	if !r.hit(recent, always) || r.hit(old, always) {
		t.Error("the limit did not evict just the oldest idle region")
	}
	_, err := r.Register(make([]byte, 2001), always)
	wantError(t, "a region that fits only in place of an open one", err, fabric.ErrLimit)
	must(t, held.Close())
	r.hit(make([]byte, 3000), always)
}

func TestFreedMemoryLeavesTheCache(t *testing.T) {
	r := newCacheRig(t, 0)
	for range 10 { // the kernel hands out the same address again
		buf := r.alloc(8192)
		if r.hit(buf, always) || r.hit(buf[4096:], fabric.RegionConfig{Access: fabric.Local}) {
			t.Fatal("new memory hit a stale registration")
		}
		must(t, r.Free(buf))
		if live := r.net.Registrations().Live; live != 0 {
			t.Fatalf("%d registrations outlive their memory", live)
		}
	}
}

func TestInvalidateDropsWhatOverlaps(t *testing.T) {
	r := newCacheRig(t, 0)
	memory := make([]byte, 400)
	r.hit(memory[:100], always)
	r.hit(memory[100:200], always)
	open := opened(r.Register(memory[200:300], always))(t)
	r.hit(memory[300:], always)
	r.Invalidate(memory[199:300])
	must(t, open.Close())
	for i, want := range []bool{true, false, false, true} {
		if got := r.hit(memory[100*i:][:100], always); got != want {
			t.Errorf("part %d: hit = %v, want %v", i, got, want)
		}
	}
}

func TestRendezvousUsesTheCache(t *testing.T) {
	net := network(fabrictest.Faults{RDMA: fabrictest.DeviceRDMA})
	a, b := setup{}.pair(t, net)
	from, into := cacheRig{t, net, a.domain}.alloc(long), cacheRig{t, net, b.domain}.alloc(long)
	for range 5 {
		transfer(t, a, b, from, into)
	}
	if got, want := net.Registrations(), (fabrictest.Registrations{Made: 2, Live: 2}); got != want {
		t.Errorf("allocated buffers: got %+v, want %+v", got, want)
	}
	transfer(t, a, b, make([]byte, long), make([]byte, long))
	if got, want := net.Registrations(), (fabrictest.Registrations{Made: 4, Live: 2}); got != want {
		t.Errorf("after private buffers: got %+v, want %+v", got, want)
	}
}

func TestMessagePastTheRegistrationLimitTravelsInFrames(t *testing.T) {
	a, b := setup{}.pair(t, network(fabrictest.Faults{RDMA: fabrictest.DeviceRDMA, RegistrationLimit: long / 2}))
	for size, want := range map[int]string{long / 4: "rendezvous-memory", long: "rendezvous-stream"} {
		got := make([]byte, size)
		if transfer(t, a, b, filled(size), got); !bytes.Equal(got, filled(size)) {
			t.Errorf("a message of %d bytes is damaged", size)
		}
		if name := a.Protocol(fabric.OpSend, size, 1).Name; name != want {
			t.Errorf("%d bytes went by %q, want %q", size, name, want)
		}
	}
}
