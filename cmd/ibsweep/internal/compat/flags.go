package compat

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/ibsweep/ibsweep/mad"
)

const (
	defaultConfig = "/etc/infiniband-diags/ibdiag.conf"
	maxSMPWindow  = 256
)

// number parses an unsigned number as C does: decimal, 0x or octal.
func number[T ~uint8 | ~uint16 | ~uint32 | ~uint64](text string) (T, error) {
	v, err := strconv.ParseUint(strings.TrimSpace(text), 0, 64)
	if err != nil || uint64(T(v)) != v {
		return 0, fmt.Errorf("%q is not a number from 0 to %d", text, uint64(^T(0)))
	}
	return T(v), nil
}

// accessFlags are the flags that all tools but ibstat share, as they were typed.
type accessFlags struct {
	config, adapter, port, timeout, key string
	window                              uint
}

func (s *invocation) declareAccess() {
	a := &s.access
	s.flags.StringVarP(&a.config, "config", "z", "", "`FILE` of defaults (default "+defaultConfig+")")
	s.flags.StringVarP(&a.adapter, "Ca", "C", "", "local `ADAPTER`")
	s.flags.StringVarP(&a.port, "Port", "P", "", "local `PORT`")
	s.flags.StringVarP(&a.timeout, "timeout", "t", "", "`MILLISECONDS` to wait for a first try")
	s.flags.StringVarP(&a.key, "m_key", "y", "", "the fabric's M_Key; a `KEY` that is no number is asked for at the terminal")
	s.flags.BoolP("errors", "e", false, "say why a query failed, as is always done")
}

// resolve completes the flags from the file of defaults.
func (a accessFlags) resolve(s *invocation) (Access, error) {
	settings, _, err := s.readSettings(a.config, defaultConfig)
	if err != nil {
		return Access{}, err
	}
	defaults := map[string]string{}
	for _, line := range settings {
		defaults[strings.ToLower(line.name)] = line.value
	}
	if strings.EqualFold(defaults["mlx_epi"], "false") {
		s.warn("MLX_EPI=false is not implemented by ibsweep")
	}
	if s.env.Simulated { // the file names a real adapter
		defaults["ca"], defaults["port"] = "", ""
	}
	access := Access{Adapter: cmp.Or(a.adapter, defaults["ca"]), SMPWindow: int(min(a.window, maxSMPWindow))}
	if access.Port, err = number[mad.PortNum](cmp.Or(a.port, defaults["port"], "0")); err != nil {
		return access, fmt.Errorf("the local port: %w", err)
	}
	if text := cmp.Or(a.timeout, defaults["timeout"]); text != "" {
		ms, err := strconv.ParseInt(text, 0, 32)
		if err != nil || ms < 0 || ms == 0 && a.timeout != "" {
			return access, failed(nil, "Invalid timeout %q.  Timeout requires a positive integer value < 2147483647.", text)
		}
		access.Timeout = time.Duration(ms) * time.Millisecond
	}
	// The errors of number quote their text, so none is passed on.
	if access.MKey, err = number[mad.Key](cmp.Or(a.key, defaults["m_key"], "0")); err != nil && a.key != "" {
		access.MKey, err = askKey()
	}
	if err != nil {
		return access, failed(nil, "Bad M_Key")
	}
	return access, nil
}

func askKey() (mad.Key, error) {
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return 0, err
	}
	defer tty.Close()
	fmt.Fprint(tty, "M_Key: ")
	defer fmt.Fprintln(tty)
	text, err := term.ReadPassword(int(tty.Fd()))
	if err != nil {
		return 0, err
	}
	return number[mad.Key](string(text))
}
