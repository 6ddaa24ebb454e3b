package sweep

import (
	"slices"
	"strings"
	"sync"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
)

// Tagged returns a view of f, which may be nil, in which targets find the racks of the plan and the modules that s has read.
func (s *Snapshot) Tagged(f *discover.Fabric) *discover.Fabric {
	return Tagged(f, s.Prior.Plan, s.WithSerial)
}

// Tagged is [Snapshot.Tagged] for a fabric that has not been read. rows may be nil.
// Neither source is consulted until a target asks for it.
func Tagged(f *discover.Fabric, rows *plan.Plan, withSerial func(string) []discover.PortID) *discover.Fabric {
	places := sync.OnceValue(func() *plan.Places { return PlacesOf(f, rows) })
	return f.WithTags(func(tag discover.Tag, value string) []discover.PortID {
		if tag == discover.Serial {
			return withSerial(value)
		}
		return places().InRack(f, value)
	})
}

// PlacesOf returns where a plan has the nodes of f. It is nil without a plan that can be compared.
func PlacesOf(f *discover.Fabric, rows *plan.Plan) *plan.Places {
	if rows == nil {
		return nil
	}
	binding, err := rows.Bind(f)
	if err != nil {
		return nil
	}
	return binding.Places()
}

// WithSerial returns the ports that hold a module, or an end of a cable, with that serial number in any letter case.
func (s *Snapshot) WithSerial(serial string) (found []discover.PortID) {
	for id, r := range s.Readings {
		if strings.EqualFold(r.serial(), serial) {
			found = append(found, id)
		}
	}
	slices.SortFunc(found, discover.PortID.Compare)
	return found
}
