package fabric

import "time"

// A WaitKind says how the application may sleep on an object.
type WaitKind uint8

// The kinds of waiting.
const (
	WaitNone  WaitKind = iota // not at all: Wait gives [ErrInvalid]
	WaitBlock                 // in Wait
	WaitFD                    // in Wait, or on a file descriptor
	WaitYield                 // in Wait, which spins and yields the CPU rather than sleeping
)

// A Waitable can be slept on with poll, select or epoll. Both calls give [ErrInvalid] unless
// the object is a [WaitSet] or was opened with [WaitFD].
type Waitable interface {
	// FD returns a descriptor, owned by the object, that becomes readable when the object
	// may have something to report or needs progress.
	FD() (int, error)
	// TryWait must return nil before each sleep on the descriptor: any later event then
	// wakes the sleeper. [ErrAgain] means to read the object and ask again.
	TryWait() error
}

// A WaitSet lets one thread sleep on many queues and counters. On the native providers its
// members may come from any domains.
type WaitSet interface {
	// Wait drives progress and sleeps until some queue has an entry, or some counter has
	// changed since it was last read. It does not say which: scan them, or ask a [PollSet].
	Wait(timeout time.Duration) error
	Waitable
	Close() error
}

// A Pollable is a [CQ] or a [Counter].
type Pollable interface {
	Waitable
	Close() error
}

// A PollSet says which of its members have something to report.
type PollSet interface {
	Add(Pollable) error
	Remove(Pollable) error
	// Poll drives progress, never blocks and consumes no entry. It fills contexts with the
	// [QueueConfig.Context] of each queue that is not empty and each counter that has changed
	// since it was last reported, set or added to. It may report a member that has nothing,
	// but given room it omits none that has something.
	Poll(contexts []uint64) (int, error)
	// Close gives [ErrBusy] while the set has members.
	Close() error
}
