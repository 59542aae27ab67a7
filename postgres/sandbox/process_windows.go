package sandbox

import "syscall"

// Start refuses to run on Windows.
func (*account) processAttributes() *syscall.SysProcAttr { return nil }
