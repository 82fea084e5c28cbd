package disk

import (
	"testing"
	"time"
)

func TestFreshFileHasNoStamp(t *testing.T) {
	since := time.Now().Add(-time.Hour).Truncate(time.Second)
	for age, fresh := range map[time.Duration]bool{
		time.Millisecond:               true,
		time.Second + time.Millisecond: false,
		time.Second:                    true, // A whole second suggests a volume with coarse times.
		time.Minute:                    false,
		-time.Minute:                   true, // It was written after the look at the vault began.
		-48 * time.Hour:                false,
	} {
		if got := (Info{changed: since.Add(-age).UnixNano()}).Stamp(since); (got == 0) != fresh {
			t.Errorf("at an age of %v, the stamp is %d", age, got)
		}
	}
}
