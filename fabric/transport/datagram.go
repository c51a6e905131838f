package transport

// Datagrams is a [Transport] with an unreliable side, which reaches the same peers. It should
// cost nothing until it is first used. A datagram from a domain that Resolve has seen must be
// reported with that peer's number.
type Datagrams interface {
	// DatagramLimits says what the unreliable side can do on this device.
	DatagramLimits() DatagramLimits
	// OpenDatagrams starts receiving. The engine calls it once, before the other calls.
	OpenDatagrams() error
	// SendDatagram is done with payload when it returns. It gives a bare fabric.ErrAgain, as
	// Send does, if it has no room.
	SendDatagram(to Peer, header Header, payload []byte) error

	// Join starts to join the group of this number, and ends with [Handler.Joined] unless it
	// returns an error. The engine joins a group once however many endpoints want it.
	Join(group uint32) error
	// SendGroup sends to every domain that has joined, this one included.
	SendGroup(group uint32, header Header, payload []byte) error
	// Leave leaves a group, or gives up joining it.
	Leave(group uint32) error
}

// DatagramLimits are what a [Datagrams] transport declares about itself.
type DatagramLimits struct {
	// MaxPayload is the largest payload of a datagram, or 0 if there are none here.
	MaxPayload int
	Multicast  bool
}
