package page

import (
	"cmp"
	"fmt"
	"math"
)

type mapPoint struct{ X, Y int }

type mapBox struct{ X, Y, W, H int }

func (b mapBox) Centre() mapPoint { return mapPoint{b.X + b.W/2, b.Y + b.H/2} }

const badgeRadius = 13

func (p mapPoint) near(q mapPoint) bool {
	return math.Hypot(float64(p.X-q.X), float64(p.Y-q.Y)) < 2*badgeRadius
}

func (b mapBox) near(p mapPoint) bool {
	return b.X-badgeRadius < p.X && p.X < b.X+b.W+badgeRadius && b.Y-badgeRadius < p.Y && p.Y < b.Y+b.H+badgeRadius
}

// zigzag counts 0, -1, 1, -2, 2 and so on, to search outwards from a middle.
func zigzag(step int) int {
	if step%2 == 1 {
		return -(step + 1) / 2
	}
	return step / 2
}

// A mapCurve is a quadratic Bézier curve.
type mapCurve struct{ from, via, to mapPoint }

// curveBetween joins two boxes: straight between rows, and by an arch within
// one. Each higher bow gives another curve.
func curveBetween(a, b mapBox, bow int) mapCurve {
	if cmp.Or(cmp.Compare(a.Y, b.Y), cmp.Compare(a.X, b.X)) > 0 {
		a, b = b, a
	}
	from, to := mapPoint{a.Centre().X, a.Y + a.H}, mapPoint{b.Centre().X, b.Y}
	if a == b {
		from.X, to.X = from.X-a.W/4, to.X+a.W/4
	}
	via := mapPoint{(from.X + to.X) / 2, (from.Y + to.Y) / 2}
	if a.Y == b.Y {
		from.Y = a.Y
		via.Y = a.Y - min(40+(to.X-from.X)/8, 90) - 24*bow
	} else {
		dx, dy := float64(to.X-from.X), float64(to.Y-from.Y)
		aside := float64(32*zigzag(bow)) / math.Hypot(dx, dy)
		via = mapPoint{via.X + int(aside*dy), via.Y - int(aside*dx)}
	}
	return mapCurve{from, via, to}
}

func (c mapCurve) at(t float64) mapPoint {
	mix := func(from, via, to int) int {
		return int(math.Round((1-t)*(1-t)*float64(from) + 2*t*(1-t)*float64(via) + t*t*float64(to)))
	}
	return mapPoint{mix(c.from.X, c.via.X, c.to.X), mix(c.from.Y, c.via.Y, c.to.Y)}
}

func (c mapCurve) near(p mapPoint) bool {
	const steps = 50
	for step := range steps + 1 {
		if q := c.at(float64(step) / steps); math.Hypot(float64(p.X-q.X), float64(p.Y-q.Y)) < badgeRadius+2 {
			return true
		}
	}
	return false
}

func (c mapCurve) String() string {
	return fmt.Sprintf("M%d %dQ%d %d %d %d", c.from.X, c.from.Y, c.via.X, c.via.Y, c.to.X, c.to.Y)
}
