package launch

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

const (
	loopback = "127.0.0.1"

	hubKey = "hub"
	// maxNotice keeps a value, in base64, within what every PMI server carries.
	maxNotice = 384
)

// A board is where the ranks of one job, and nobody else, leave short notices for each other.
type board interface {
	post(key, value string) error
	// fence is called by every rank, and makes what they have posted readable.
	fence() error
	read(key string) (string, error)
}

// onBoard meets in two rounds. The first tells rank 0 whether it must listen beyond loopback; in
// the second it posts its token, its port and its addresses.
func (m *meeting) onBoard(ctx context.Context, b board) (group, error) {
	if err := postAndFence(b, hostKey(m.rank), m.host.digest()); err != nil {
		return group{}, err
	}
	if m.rank != 0 {
		return m.attendByNotice(ctx, b)
	}
	listenHost, hosts := loopback, []string{loopback}
	for rank := 1; rank < m.size; rank++ {
		theirs, err := b.read(hostKey(rank))
		if err != nil {
			return group{}, fmt.Errorf("looking for rank %d: %w", rank, err)
		}
		if theirs != m.host.digest() {
			listenHost, hosts = "", append(outwardIPs(), m.host.Name)
			break
		}
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(listenHost, "0"))
	if err != nil {
		return group{}, err
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	m.credential = credential{token: rand.Text()}
	notice := m.credential.token + " " + port
	for _, host := range hosts {
		if len(notice)+1+len(host) <= maxNotice {
			notice += " " + host
		}
	}
	if err := postAndFence(b, hubKey, notice); err != nil {
		_ = listener.Close()
		return group{}, err
	}
	return m.convene(ctx, listener)
}

func (m *meeting) attendByNotice(ctx context.Context, b board) (group, error) {
	if err := b.fence(); err != nil {
		return group{}, err
	}
	notice, err := b.read(hubKey)
	if err != nil {
		return group{}, fmt.Errorf("looking for rank 0: %w", err)
	}
	fields := strings.Fields(notice)
	if len(fields) < 3 {
		return group{}, fmt.Errorf("rank 0 left a malformed address of %d bytes; run the same build on every host", len(notice))
	}
	m.credential = credential{token: fields[0]}
	var lines []line
	for _, host := range fields[2:] {
		lines = append(lines, line{net.JoinHostPort(host, fields[1])})
	}
	return m.attend(ctx, lines...)
}

func postAndFence(b board, key, value string) error {
	if err := b.post(key, value); err != nil {
		return err
	}
	return b.fence()
}

func hostKey(rank int) string { return "host" + strconv.Itoa(rank) }

func (h host) digest() string { return digest(h.Name + " " + h.Network) }

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}

// outwardIPs lists the addresses at which other hosts may reach this one, IPv4 first.
func outwardIPs() []string {
	var v4, v6 []string
	addrs, _ := net.InterfaceAddrs() // the host's name remains to be tried
	for _, addr := range addrs {
		prefix, err := netip.ParsePrefix(addr.String())
		switch ip := prefix.Addr(); {
		case err != nil || !ip.IsGlobalUnicast():
		case ip.Is4():
			v4 = append(v4, ip.String())
		default:
			v6 = append(v6, ip.String())
		}
	}
	return append(v4, v6...)
}
