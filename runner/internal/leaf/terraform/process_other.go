//go:build !linux

package terraform

import "syscall"

// processAttributes keep a terminal's signals from the engine, and give it a group to be killed by.
func processAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
