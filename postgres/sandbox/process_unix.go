//go:build unix

package sandbox

import "syscall"

// processAttributes puts the server in its own group, so that Ctrl-C reaches it only through Stop.
func (a *account) processAttributes() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setpgid: true}
	if a != nil {
		attributes.Credential = &syscall.Credential{Uid: uint32(a.uid), Gid: uint32(a.gid)}
	}
	endWithParent(attributes)
	return attributes
}
