package load

import (
	"testing"
	"time"
)

func TestAWaitForAConnectionCounts(t *testing.T) {
	const answerTime = 20 * time.Millisecond
	times, err := Arrive(t.Context(), 3*Connections, 1e9, func(int) error { return Sleep(t.Context(), answerTime) })
	if err != nil {
		t.Fatal(err)
	}
	if got := Percentile(times, 99); got < Millis(2*answerTime) {
		t.Errorf("the last to arrive waited for two others, and took %g ms", got)
	}
}

func TestInOrder(t *testing.T) {
	for answer, passes := range map[string]bool{"a b c": true, "a c b": false, "a b": false} {
		if err := InOrder("a", "b", "c")([]byte(answer)); (err == nil) != passes {
			t.Errorf("%s: got %v", answer, err)
		}
	}
}
