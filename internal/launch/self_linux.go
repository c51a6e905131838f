package launch

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// selfCommand runs this very build again, even if its file has been replaced.
// A process group of its own keeps the terminal's Ctrl-C from the child.
func selfCommand() *exec.Cmd {
	return &exec.Cmd{
		Path:        "/proc/self/exe",
		Args:        os.Args,
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL},
	}
}

// adoptName makes ps and top show the program's name instead of "exe".
func adoptName() {
	_ = os.WriteFile("/proc/self/comm", []byte(filepath.Base(os.Args[0])), 0)
}
