package page

import "fmt"

const timeLayout = "2006-01-02 15:04 MST"

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// known returns the text of v, or "" for the zero value, which was not read.
func known[T comparable](v T) string {
	var zero T
	if v == zero {
		return ""
	}
	return fmt.Sprint(v)
}
