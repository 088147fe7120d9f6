// Package fault makes errors that say what to do next.
//
// An error is either a failure (something broke) or a refusal (a gate is
// shut, and what it guards was not changed). Both may carry a hint, and both keep their
// nature through wrapping with %w.
package fault

import (
	"errors"
	"fmt"
)

// ErrRefused matches every refusal under [errors.Is].
var ErrRefused = errors.New("refused")

// An Error is a failure or refusal, with its remedy.
type Error struct {
	err     error
	hint    string
	refused bool
}

// Errorf returns a failure. It formats like [fmt.Errorf].
func Errorf(format string, args ...any) *Error {
	return &Error{err: fmt.Errorf(format, args...)}
}

// Refusef returns a refusal. It formats like [fmt.Errorf].
func Refusef(format string, args ...any) *Error {
	return &Error{err: fmt.Errorf(format, args...), refused: true}
}

// Hintf sets the remedy and returns e.
func (e *Error) Hintf(format string, args ...any) *Error {
	e.hint = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string { return e.err.Error() }

func (e *Error) Unwrap() error { return e.err }

// Is makes a refusal match [ErrRefused].
func (e *Error) Is(target error) bool { return e.refused && target == ErrRefused }

// Hint returns the outermost remedy in err's chain, or "".
func Hint(err error) string {
	var e *Error
	if !errors.As(err, &e) {
		return ""
	}
	if e.hint == "" {
		return Hint(e.err)
	}
	return e.hint
}
