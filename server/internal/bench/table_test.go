package main

import (
	"slices"
	"testing"
)

func TestARowIsJudgedByItsMedians(t *testing.T) {
	seconds := func(values ...float64) series { return series{values: values} }
	for _, test := range []struct {
		row  row
		want []string
	}{
		{row{ours: seconds(9, 0.011, 0.010), against: "bare", baseline: seconds(0.009, 0.011), budget: 1.15}, []string{"bare, 10 ms", "1.1x", "1.15x", "met"}},
		{row{ours: seconds(1.16), against: "bare", baseline: seconds(1), budget: 1.15}, []string{"bare, 1 s", "1.16x", "1.15x", "MISS"}},
		{row{ours: seconds(3), against: "bare", baseline: seconds(1)}, []string{"bare, 1 s", "3x", "", ""}},
		{row{ours: seconds(101e-6), budget: 100e-6}, []string{"", "", "100 µs", "MISS"}},
		{row{ours: series{values: []float64{59e6}, bytes: true}, budget: 60e6}, []string{"", "", "60 MB", "met"}},
	} {
		if got := test.row.cells()[5:]; !slices.Equal(got, test.want) {
			t.Errorf("%+v: got %q, want %q", test.row, got, test.want)
		}
	}
}
