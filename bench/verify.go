package bench

import (
	"encoding/binary"
	"fmt"

	"fibench/fabric"
)

const (
	// addend changes every byte of the word that atomics add it to. It is odd, so sums do not repeat.
	addend = 0x9e3779b97f4a7c15
	// guard fills the bytes after each buffer, which nothing may write.
	guard = 0xa5
)

// strideFor leaves room for a guard after each buffer, and starts the next on a cache line.
func strideFor(size int) int { return (size + wordSize + 63) &^ 63 }

// A checker does the work of --verify. Each operation of a window has buffers of its own, and
// each message a content that follows from its sender and its number, so that a lost, repeated,
// misplaced or changed byte shows.
type checker struct {
	pair             *Pair
	out, in          []byte
	stride           int
	posted, expected uint64
	fetched          []uint64 // the results of atomics
}

func newChecker(p *Pair, out, in []byte) *checker {
	c := &checker{pair: p, out: out, in: in, stride: strideFor(p.size), fetched: make([]uint64, p.window)}
	for i := range in {
		in[i] = guard
	}
	for slot := range uint64(p.window) {
		if buf := c.slot(out, slot); p.op.kind == fabric.OpAtomic {
			clear(buf)
		} else {
			fill(buf, p.rank.Index(), slot) // for the peer to read
		}
	}
	return c
}

func (c *checker) offset(number uint64) int { return int(number%uint64(c.pair.window)) * c.stride }

func (c *checker) slot(half []byte, number uint64) []byte {
	return half[c.offset(number):][:c.pair.size]
}

// firstWord starts a message. Its low byte differs between neighbouring messages and senders.
func firstWord(sender int, number uint64) uint64 {
	return (2*number + uint64(sender)<<32 + uint64(sender) + 1) * addend
}

// nextWord is a step of Knuth's linear congruential generator.
func nextWord(word uint64) uint64 { return word*6364136223846793005 + 1442695040888963407 }

func fill(buf []byte, sender int, number uint64) {
	word := firstWord(sender, number)
	for ; len(buf) >= wordSize; buf, word = buf[wordSize:], nextWord(word) {
		binary.LittleEndian.PutUint64(buf, word)
	}
	for i := range buf {
		buf[i] = byte(word >> (8 * i))
	}
}

// spoil compares buf with what fill wrote, and inverts it, so that the next transfer into it
// cannot pass by doing nothing.
func spoil(buf []byte, sender int, number uint64) error {
	word, i := firstWord(sender, number), 0
	for ; i+wordSize <= len(buf) && binary.LittleEndian.Uint64(buf[i:]) == word; i, word = i+wordSize, nextWord(word) {
		binary.LittleEndian.PutUint64(buf[i:], ^word)
	}
	for ; i < len(buf); i, word = i+1, word>>8 {
		if buf[i] != byte(word) {
			return fmt.Errorf("byte %d of %d is %#02x, not %#02x", i, len(buf), buf[i], byte(word))
		}
		buf[i] = ^buf[i]
	}
	return nil
}

func (c *checker) beforePost() {
	p, number := c.pair, c.posted
	c.posted++
	out, offset := c.slot(c.out, number), uint64(c.offset(number))
	switch p.op.kind {
	case fabric.OpSend:
		fill(out, p.rank.Index(), number)
		p.send.Buf = out
	case fabric.OpWrite:
		fill(out, p.rank.Index(), number)
		p.rma.Buf, p.rma.Offset, p.rma.Data = out, uint64(len(c.out))+offset, uint32(number)
	case fabric.OpRead:
		p.rma.Buf, p.rma.Offset, p.rma.Context = c.slot(c.in, number), offset, number
	default:
		p.atomic.Result, p.atomic.Offset, p.atomic.Context = &c.fetched[number%uint64(p.window)], offset, number
	}
}

func (c *checker) beforeRecv() {
	c.pair.recv.Buf, c.pair.recv.Context = c.slot(c.in, c.expected), c.expected
	c.expected++
}

func (c *checker) check(done *fabric.Completion) {
	p, number := c.pair, done.Context
	var err error
	switch {
	case done.Flags&fabric.OpRemoteWrite != 0:
		// The data has the low half of the number, which is never far from the count so far.
		number = c.expected + uint64(int32(done.Data-uint32(c.expected)))
		c.expected++
		err = c.compare(number, number)
	case done.Flags&fabric.OpRecv != 0 && done.Len != p.size:
		err = fmt.Errorf("it has %d bytes, not %d", done.Len, p.size)
	case done.Flags&fabric.OpRecv != 0:
		err = c.compare(number, number)
	case p.op.kind == fabric.OpRead:
		err = c.compare(number, number%uint64(p.window))
	case p.op.kind == fabric.OpAtomic:
		if got, want := c.fetched[number%uint64(p.window)], number/uint64(p.window)*addend; got != want {
			err = fmt.Errorf("it fetched %#x, not %#x", got, want)
		}
	}
	if err != nil {
		p.fail("verification failed", fmt.Errorf("message %d from %s: %w", number, p.rank.nameOf(p.peer), err))
	}
}

// compare checks the buffer of an operation against the content of the peer's message.
func (c *checker) compare(number, message uint64) error {
	size := c.pair.size
	for i, b := range c.in[c.offset(number):][size:c.stride] {
		if b != guard {
			return fmt.Errorf("byte %d was written, past the end of its %d", size+i, size)
		}
	}
	return spoil(c.slot(c.in, number), c.pair.peer, message)
}
