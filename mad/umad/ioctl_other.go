//go:build !linux

package umad

import (
	"errors"
	"os"
)

// Other systems have no umad device, but can still judge a saved snapshot.

func enablePKey(*os.File) error { return errors.ErrUnsupported }

func register(*os.File, *registration) error { return errors.ErrUnsupported }
