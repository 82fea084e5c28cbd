// Package assert has the comparisons that tests of several packages share.
package assert

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

// Equal fails the test, and lets it go on, unless got and want are deeply equal.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// Contains fails the test, and lets it go on, for each wanted text that is missing.
func Contains(t testing.TB, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in %q", want, text)
		}
	}
}

// JSON spells a value for comparing or searching. One that cannot be encoded is a mistake in the test.
func JSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}
