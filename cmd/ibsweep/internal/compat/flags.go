package compat

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/ibsweep/ibsweep/internal/wire/sa"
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

// An addressKind says how a destination on the command line is written.
type addressKind uint8

const (
	byLID addressKind = iota
	byGUID
	byPath
)

func (s *invocation) declareAddress() *addressKind {
	kind := new(byLID)
	s.on("Lid", "L", "the address is a LID", func() { *kind = byLID })
	s.on("Guid", "G", "the address is a port GUID, which the SA resolves", func() { *kind = byGUID })
	return kind
}

// route opens the fabric and returns the way to an address.
func (s *invocation) route(kind addressKind, text string) (to mad.Route, err error) {
	if err := s.open(); err != nil {
		return to, err
	}
	switch kind {
	case byPath:
		to.Path, err = parsePath(text)
	case byGUID:
		var guid mad.GUID
		if guid, err = number[mad.GUID](text); err == nil {
			var path sa.Path
			path, err = sa.Resolve(s.ctx, s.client, s.local, guid)
			to.LID = path.LID
		}
	case byLID:
		if to.LID, err = number[mad.LID](text); err == nil && !to.LID.Unicast() {
			err = fmt.Errorf("LID %d addresses no port", to.LID)
		}
	}
	if err != nil {
		return to, failed(err, "can't resolve destination port %s", text)
	}
	return to, nil
}

// destination returns the LID in the first of args, or the local port's if there is none.
func (s *invocation) destination(kind addressKind, args []string) (mad.LID, error) {
	if len(args) == 0 {
		err := s.open()
		return s.local.LID, err
	}
	to, err := s.route(kind, args[0])
	return to.LID, err
}

// parsePath ignores the first element, as upstream does: it stands for the local port.
func parsePath(text string) (path mad.Path, err error) {
	for i, word := range strings.Split(strings.TrimSuffix(text, ","), ",") {
		exit, err := strconv.ParseUint(strings.TrimSpace(word), 10, 8)
		if err != nil || i > mad.MaxHops {
			return path, fmt.Errorf("%q is not a directed route: want 0 and up to %d ports, as in 0,1,5", text, mad.MaxHops)
		}
		if i > 0 {
			path = path.Via(mad.PortNum(exit))
		}
	}
	return path, nil
}

// addressText is how headings name a destination that was given as text. They repeat
// the first element of a directed route, though it has no effect.
func addressText(to mad.Route, text string) string {
	if to.LID != 0 {
		return fmt.Sprintf("Lid %d", to.LID)
	}
	first, _, _ := strings.Cut(text, ",")
	return "DR path slid 65535; dlid 65535; " + strings.TrimSpace(first) + strings.TrimPrefix(to.Path.String(), "0")
}
