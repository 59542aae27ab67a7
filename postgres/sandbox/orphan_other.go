//go:build unix && !linux

package sandbox

import "syscall"

// Only Linux can tie a process to its parent's life.
func endWithParent(*syscall.SysProcAttr) {}
