//go:build linux && rig

package shm_test

import (
	"errors"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"fibench/fabric"
)

// asNobody needs root.
func asNobody() *exec.Cmd {
	const nobody = 65534
	child := exec.Command("/proc/self/exe")
	child.Dir = "/"
	child.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	return child
}

func TestOtherUsersAreKeptOut(t *testing.T) {
	s, _ := startEcho(t, asNobody(), "private")
	if _, err := s.do(s.Send, nil); !errors.Is(err, fabric.ErrPeer) || !strings.Contains(err.Error(), "user 65534") {
		t.Errorf("sending to another user: %v", err)
	}

	s, output := startEcho(t, asNobody(), "stranger")
	check(s.Recv(&fabric.Message{Buf: make([]byte, 64), Peer: fabric.AnyAddr}))
	if said := must(output.ReadString('\n')); !strings.Contains(said, "belongs to user 0") {
		t.Errorf("the other user's send ended with: %s", said)
	}
	if _, err := s.cq.Wait(make([]fabric.Completion, 1), 50*time.Millisecond); !errors.Is(err, fabric.ErrTimeout) {
		t.Errorf("the receive ended with %v", err)
	}
}
