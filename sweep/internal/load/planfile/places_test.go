package planfile_test

import (
	"fmt"
	"testing"
)

func TestRacksUnitsAndLabels(t *testing.T) {
	const both = "N1 32, S1 17"
	for text, want := range map[string]string{
		"Cable Label,Source Device,Source Port,Source Rack,Source U,Dest Device,Dest Port,Dest Rack,Dest U\nC2,a,5,N1,32,b,3,S1,17": both + ", label C2",
		"Dst Rack,Dst RU,Src Rack,Src RU,Source,Source Port,Dest,Dest Port,Cable #\nS1,17,N1,32,a,5,b,3,C2":                         both + ", label C2",
		"Rack,U,Name,HCA/Port,Rack,U,Name,HCA/Port\nN1,32,a,5,S1,17,b,3":                                                            both,
		"Name,Port,Rack,U,Name,Port,Rack,U\na,5,N1,32,b,3,S1,17":                                                                    both,
		"Rack,U,To,To Port,Rack,U,From,From Port\nS1,17,b,3,N1,32,a,5":                                                              both,
		"Host,Port,Switch,Port,Switch Rack,Switch U,Host Rack,Host U\na,5,b,3,S1,17,N1,32":                                          both,
		"Device,Port,Peer,Peer Port,Rack,U,Peer Rack,Peer U\na,5,b,3,N1,32,S1,17":                                                   both,
		"Device 1,Port 1,Device 2,Port 2,Rack 2,U 2,Rack 1,U 1\na,5,b,3,S1,17,N1,32":                                                both,
		"Device A,Port A,Device B,Port B,Rack (B),U (B),Rack (A),U (A)\na,5,b,3,S1,17,N1,32":                                        both,
		"Rack,U,Name,Port,Rack,U,Name,Port\nN1,32,a,4,S1,17,b,2\n,,,5,,,,3":                                                         both,
		"Rack,U,Name,Port,Rack,U,Name,Port\nN1,32,c,4,S1,17,d,2\n,,a,5,n/a,-,b,3":                                                   " ,  ",
		"rack #,U height,StartDevice,StartPort,EndDevice,EndPort\nN1,32,a,5,b,3":                                                    "N1 32,  ",
		"rack #,U height,StartDevice,StartPort,EndDevice,EndPort,U height_1\nN1,32,a,5,b,3,17":                                      "N1 32,  17",
		"Rack,Host,Port,Switch,Port\nN1,a,5,b,3":                                                                                    " ,  , other Rack N1",
		"Host,Port,Rack,U,Switch,Port\na,5,N1,32,b,3":                                                                               " ,  , other Rack N1, U 32",
		"Host,Port,Switch,Port,Rack,U\na,5,b,3,N1,32":                                                                               " ,  , other Rack N1, U 32",
		"Host,Port,Label,Switch,Port,Label\na,5,x,b,3,y":                                                                            " ,  , other Label x, Label y",
	} {
		cables := read(t, text).Cables
		c := cables[len(cables)-1]
		got := fmt.Sprintf("%s %s, %s %s", c.From.Rack, c.From.Unit, c.To.Rack, c.To.Unit)
		if c.Label != "" {
			got += ", label " + c.Label
		}
		if c.Details != "" {
			got += ", other " + c.Details
		}
		if got != want || c.From.Device != "a" {
			t.Errorf("%q: %v has %q, want %q", text, c, got, want)
		}
	}
}
