package testkit

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

// Equal fails the test, and goes on, unless got is want.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s is %.500s, want %.500s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// Contains fails the test, and goes on, unless text holds part.
func Contains(t testing.TB, what, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%s lacks %q: %.2000s", what, part, text)
	}
}

// Lacks fails the test, and goes on, if text holds part.
func Lacks(t testing.TB, what, text, part string) {
	t.Helper()
	if strings.Contains(text, part) {
		t.Errorf("%s holds %q: %.2000s", what, part, text)
	}
}
