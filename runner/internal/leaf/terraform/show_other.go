//go:build !linux

package terraform

import "syscall"

// processAttributes are the defaults, as terraform-exec's are outside Linux.
func processAttributes() *syscall.SysProcAttr { return nil }
