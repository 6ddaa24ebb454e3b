package target

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxNames is the most names that one hostlist may stand for.
const maxNames = 100_000

const (
	maxNameBytes = 16 << 20 // of all the names together
	maxDigits    = 19
)

var errTooMany = fmt.Errorf("stands for more than %d names", maxNames)

// expand returns the names in a Slurm hostlist such as "gpu[01-04,07],login1".
func expand(list string) ([]string, error) {
	var names []string
	size := 0
	partial := []string{""} // the names of the element being read
	for rest := list + ","; rest != ""; {
		at := strings.IndexAny(rest, "[],")
		literal, mark := rest[:at], rest[at]
		rest = rest[at+1:]
		numbers := []string{""}
		switch mark {
		case ']':
			return nil, errors.New("has a ] without its [")
		case '[':
			body, after, ok := strings.Cut(rest, "]")
			if !ok {
				return nil, errors.New("has a [ without its ]")
			}
			var err error
			if numbers, err = expandRanges(body); err != nil {
				return nil, err
			}
			rest = after
		}
		if len(names)+len(partial)*len(numbers) > maxNames {
			return nil, errTooMany
		}
		var longer []string
		for _, stem := range partial {
			for _, number := range numbers {
				longer = append(longer, stem+literal+number)
				if size += len(longer[len(longer)-1]); size > maxNameBytes {
					return nil, errTooMany
				}
			}
		}
		if partial = longer; mark == ',' {
			for _, name := range partial {
				if name = strings.TrimSpace(name); name != "" {
					names = append(names, name)
				}
			}
			partial = []string{""}
		}
	}
	return names, nil
}

func expandRanges(body string) (numbers []string, err error) {
	for item := range strings.SplitSeq(body, ",") {
		from, to, isRange := strings.Cut(strings.TrimSpace(item), "-")
		if !isRange {
			to = from
		}
		first, err1 := strconv.ParseUint(from, 10, 63)
		last, err2 := strconv.ParseUint(to, 10, 63)
		switch {
		case err1 != nil || err2 != nil || last < first || len(from) > maxDigits:
			return nil, fmt.Errorf("has %q where a number or a rising range belongs", item)
		case last-first >= uint64(maxNames-len(numbers)):
			return nil, errTooMany
		}
		for n := first; n <= last; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(from), n))
		}
	}
	return numbers, nil
}

// Hostlist compresses names as Slurm does: "gpu[01-03,07],login1".
func Hostlist(names []string) string {
	type host struct {
		stem, digits string
		number       uint64
	}
	var hosts []host
	for _, name := range names {
		h := host{stem: strings.TrimRight(name, "0123456789")}
		h.digits = name[len(h.stem):]
		var err error
		if h.number, err = strconv.ParseUint(h.digits, 10, 63); err != nil || len(h.digits) > maxDigits {
			h = host{stem: name}
		}
		hosts = append(hosts, h)
	}
	slices.SortFunc(hosts, func(a, b host) int {
		return cmp.Or(cmp.Compare(a.stem, b.stem), cmp.Compare(len(a.digits), len(b.digits)), cmp.Compare(a.number, b.number))
	})
	hosts = slices.Compact(hosts)

	var elements []string
	for len(hosts) > 0 {
		first, count := hosts[0], 0
		var ranges []string
		for count < len(hosts) && hosts[count].stem == first.stem && (count == 0 || first.digits != "") {
			low, high := hosts[count], hosts[count]
			for count++; count < len(hosts) && low.digits != "" && hosts[count].stem == low.stem &&
				hosts[count].digits == fmt.Sprintf("%0*d", len(low.digits), high.number+1); count++ {
				high = hosts[count]
			}
			if high == low {
				ranges = append(ranges, low.digits)
			} else {
				ranges = append(ranges, low.digits+"-"+high.digits)
			}
		}
		if count == 1 {
			elements = append(elements, first.stem+first.digits)
		} else {
			elements = append(elements, first.stem+"["+strings.Join(ranges, ",")+"]")
		}
		hosts = hosts[count:]
	}
	return strings.Join(elements, ",")
}
