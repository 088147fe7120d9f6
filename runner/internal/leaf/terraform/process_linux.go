package terraform

import "syscall"

// processAttributes keep a terminal's signals from the engine, and end it if tfrun is killed.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
