// Package testenv gives tests what lies outside the program: ibsim with OpenSM,
// other programs, and reference data. What is absent skips the test with the
// reason, or fails it when CI=true.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Absent ends a test for want of something.
func Absent(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("needs %s", what)
	}
	t.Skipf("needs %s", what)
}

// Project returns a path within the checkout.
func Project(elem ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", filepath.Join(elem...))
}

// Shared returns a path within the reference data, which lies beside the
// checkout because its licences differ.
func Shared(t testing.TB, elem ...string) string {
	t.Helper()
	path := Project("..", "shared", filepath.Join(elem...))
	if _, err := os.Stat(path); err != nil {
		Absent(t, "the reference data in ../shared")
	}
	return path
}

// Program returns the path of a program, looking also where Debian keeps root's.
func Program(t testing.TB, name string) string {
	t.Helper()
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Absent(t, "the program "+name)
	return ""
}
