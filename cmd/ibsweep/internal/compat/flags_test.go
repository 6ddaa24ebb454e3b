package compat

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/umad"
)

func TestUnimplementedFlagsAreRefusedByName(t *testing.T) {
	for line, flag := range map[string]string{
		"ibnetdiscover --diff x": "--diff", "ibnetdiscover -ls": "-s", "iblinkinfo -a": "-a", "iblinkinfo --filterdownports=x": "--filterdownports",
		"perfquery -X 1": "-X", "perfquery 1 --vlopdata": "--vlopdata", "smpquery -K pi 1": "-K", "vendstat -W 1,2 1": "-W", "ibstat -d": "-d",
	} {
		got := runIn(t, noFabric, line)
		if contains(t, got.stderr, ": "+flag+" is not implemented"); got.status != exitUsage || got.stdout != "" {
			t.Errorf("%s: %+v", line, got)
		}
	}
}

func TestAccess(t *testing.T) {
	config := write(t, "ibdiag.conf", "# defaults\r\nCA=mlx5_3\r\nPort = 2\r\ntimeout=50\r\nm_key=0x77\r\n")
	for line, want := range map[string]Access{
		"iblinkinfo -z " + config:                               {Adapter: "mlx5_3", Port: 2, Timeout: 50 * time.Millisecond, MKey: 0x77},
		"ibnetdiscover -lCmlx5_0 -P1 -t 9 -y8 -o3 -z " + config: {Adapter: "mlx5_0", Port: 1, Timeout: 9 * time.Millisecond, MKey: 8, SMPWindow: 3},
		"ibqueryerrors --ca --Ca=a --outst 9999 -z /dev/null":   {Adapter: "a", SMPWindow: maxSMPWindow},
	} {
		var got Access
		runIn(t, Env{Open: func(_ context.Context, a Access) (*mad.Client, umad.Port, error) {
			got = a
			return nil, umad.Port{}, errors.New("far enough")
		}}, line)
		if got.Adapter != want.Adapter || got.Port != want.Port || got.Timeout != want.Timeout || got.MKey != want.MKey || got.SMPWindow != want.SMPWindow {
			t.Errorf("%s: got %+v", line, got)
		}
	}
}

func TestBadKeyIsNotPrinted(t *testing.T) {
	for _, content := range []string{"m_key=0xsecret", "m_key 0xsecret"} {
		got := runIn(t, noFabric, "perfquery -z "+write(t, "ibdiag.conf", content))
		if lacks(t, got.stdout+got.stderr, "secret"); got.status != exitFailed {
			t.Errorf("%+v", got)
		}
	}
}

// The lines are what Debian's tools print for an adapter that is not there.
func TestNoPort(t *testing.T) {
	for tool, want := range map[string]result{
		"ibnetdiscover": {stdout: "ibnetdiscover: iberror: failed: discover failed\n\n", status: exitFailed},
		"ibqueryerrors": {stdout: "ibqueryerrors: iberror: failed: Failed to open port; foo:0\n\n", status: exitFailed},
		"perfquery":     {stdout: "perfquery: iberror: failed: Failed to open 'foo' port '0'\n", status: exitFailed},
		"iblinkinfo":    {status: exitFound},
	} {
		if want.stderr = tool + ": there is no fabric\n"; runIn(t, noFabric, tool+" -C foo") != want {
			t.Errorf("got %+v, want %+v", runIn(t, noFabric, tool+" -C foo"), want)
		}
	}
}

func TestFailedWalkKeepsOldFiles(t *testing.T) {
	old := write(t, "topology", "yesterday's")
	got := runIn(t, noFabric, "ibnetdiscover --cache "+old+" "+old)
	if data, _ := os.ReadFile(old); got.status != exitFailed || string(data) != "yesterday's" {
		t.Errorf("%+v, and the file holds %q", got, data)
	}
}

func TestDescriptionsStayText(t *testing.T) {
	inModel(t, "escape", `{match: node002, description: "a\e[2J\né"}`, func(t *testing.T, m *model) {
		contains(t, m.run(t, "ibnetdiscover -H", 0).stdout, `"a [2J   "`)
		contains(t, m.run(t, "smpquery -D nd 0,1,2", 0).stdout, ".a [2J   \n")
	})
}

func TestIbstat(t *testing.T) {
	root := t.TempDir()
	for name, content := range map[string]string{
		"mlx4_0/node_type": "1: CA", "mlx4_0/ports/1/state": "",
		"mlx5_0/node_type": "1: CA", "mlx5_0/hca_type": "MT4123", "mlx5_0/fw_ver": "20.39.1002", "mlx5_0/hw_rev": "0x0",
		"mlx5_0/node_guid": "0002:c903:00a1:0010", "mlx5_0/sys_image_guid": "0002:c903:00a1:0013",
		"mlx5_0/ports/1/state": "2: INIT", "mlx5_0/ports/1/phys_state": "5: LinkUp", "mlx5_0/ports/1/rate": "40 Gb/sec (4X FDR10)",
		"mlx5_0/ports/1/lid": "0x15", "mlx5_0/ports/1/sm_lid": "0x1", "mlx5_0/ports/1/cap_mask": "0x2651e848",
		"mlx5_0/ports/1/gids/0": "fe80:0000:0000:0000:0002:c903:00a1:0011", "mlx5_0/ports/1/link_layer": "InfiniBand",
	} {
		path := filepath.Join(root, "sys/class/infiniband", name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content+"\n"), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	const head = "CA 'mlx5_0'\n\tCA type: MT4123\n\tNumber of ports: 1\n\tFirmware version: 20.39.1002\n\tHardware version: 0x0\n" +
		"\tNode GUID: 0x0002c90300a10010\n\tSystem image GUID: 0x0002c90300a10013\n"
	for line, want := range map[string]result{
		"ibstat -l":        {stdout: "mlx4_0\nmlx5_0\n"},
		"ibstat -p":        {stdout: "0x0002c90300a10011\n"},
		"ibstat -s mlx5_0": {stdout: head},
		"ibstat mlx5_0 1": {stdout: "CA: 'mlx5_0'\nPort 1:\nState: Initializing\nPhysical state: LinkUp\nRate: 40 (FDR10)\nBase lid: 21\nLMC: 0\n" +
			"SM lid: 1\nCapability mask: 0x2651e848\nPort GUID: 0x0002c90300a10011\nLink layer: InfiniBand\n"},
		"ibstat": {status: exitFailed, stderr: "mlx4_0 cannot be read", stdout: head + "\tPort 1:\n\t\tState: Initializing\n\t\tPhysical state: LinkUp\n" +
			"\t\tRate: 40 (FDR10)\n\t\tBase lid: 21\n\t\tLMC: 0\n\t\tSM lid: 1\n\t\tCapability mask: 0x2651e848\n" +
			"\t\tPort GUID: 0x0002c90300a10011\n\t\tLink layer: InfiniBand\n"},
		"ibstat mlx5_0 2": {status: exitFailed, stderr: "has no port 2"},
		"ibstat mlx5_9":   {status: exitFailed, stderr: "no adapter"},
	} {
		got := runIn(t, Env{Host: umad.Host{Root: root}}, line)
		same(t, line, got.stdout, want.stdout)
		if contains(t, got.stderr, want.stderr); got.status != want.status {
			t.Errorf("%s: exit status %d", line, got.status)
		}
	}
}

func TestLongOptionsThatMustNotRun(t *testing.T) {
	for line, want := range map[string]string{
		"perfquery --rcv":                 "--rcv is ambiguous",
		"perfquery --xmts":                "--xmtsl is not implemented",
		"ibqueryerrors --clear":           "--clear-counts or --clear-errors",
		"ibqueryerrors --clear-errors=no": "--clear-errors takes no value",
		"iblinkinfo --cas-only=false":     "--cas-only takes no value",
	} {
		got := runIn(t, noFabric, line)
		contains(t, got.stderr, want)
		if got.status != exitUsage || got.stdout != "" {
			t.Errorf("%s: %+v", line, got)
		}
	}
}
