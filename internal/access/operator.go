package access

import (
	"cmp"
	"os"
	"os/user"
	"strconv"

	"github.com/ibsweep/ibsweep/smp"
)

// Operator names who is running this, and through sudo for whom.
func Operator() string {
	name := "uid " + strconv.Itoa(os.Geteuid())
	if u, err := user.Current(); err == nil {
		name = cmp.Or(u.Username, name)
	}
	if behind := os.Getenv("SUDO_USER"); behind != "" && behind != name {
		name = behind + " as " + name
	}
	return smp.Printable(name)
}
