package mlx_test

import (
	"testing"

	"github.com/ibsweep/ibsweep/mad/mlx"
)

func TestOldAdaptersSoftwareVersionIsNotTheirFirmware(t *testing.T) {
	var info mlx.GeneralInfo
	copy(info[10:], []byte{0x67, 0x3c}) // ConnectX
	copy(info[41:], []byte{2, 9, 100})
	copy(info[77:], []byte{1, 2, 3})
	if got := info.Firmware().Version.String(); got != "2.9.100" {
		t.Errorf("got %s", got)
	}
}
