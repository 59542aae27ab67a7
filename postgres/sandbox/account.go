package sandbox

import (
	"errors"
	"os"
	"os/user"
	"strconv"
)

// account is who the server runs as when we are root, which PostgreSQL refuses to be. Nil means ourselves.
type account struct {
	name     string
	uid, gid int
}

func serverAccount() (*account, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	for _, name := range []string{"postgres", "nobody"} {
		if found, err := user.Lookup(name); err == nil {
			uid, badUID := strconv.Atoi(found.Uid)
			gid, badGID := strconv.Atoi(found.Gid)
			return &account{name, uid, gid}, errors.Join(badUID, badGID)
		}
	}
	return nil, errors.New("PostgreSQL does not run as root, and there is no user postgres or nobody")
}

func (a *account) own(path string) error {
	if a == nil {
		return nil
	}
	return os.Chown(path, a.uid, a.gid)
}

func (a *account) describe() string {
	if a == nil {
		return ""
	}
	return " as user " + a.name
}
