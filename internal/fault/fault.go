// Package fault makes errors that say what to do next.
//
// An error is either a failure (something broke) or a refusal (a gate is
// shut, and what it guards was not changed). Both may carry a hint, and both keep their
// nature through wrapping with %w.
package fault

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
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

// Hint returns the remedy: its own, or else that of the error that it wraps.
func (e *Error) Hint() string { return cmp.Or(e.hint, Hint(e.err)) }

// Is makes a refusal match [ErrRefused].
func (e *Error) Is(target error) bool { return e.refused && target == ErrRefused }

// Hint returns the outermost remedy in err's chain, or "".
func Hint(err error) string {
	var e *Error
	if !errors.As(err, &e) {
		return ""
	}
	return e.Hint()
}

// Opaque returns a failure with err's text and remedy, which matches nothing
// that err matches. It is for a refusal that came after something was changed.
func Opaque(err error) error {
	return &Error{err: &quoted{text: err.Error(), quotations: Quotations(err)}, hint: Hint(err)}
}

// Worst joins errs. The result is a refusal only if all of them are.
func Worst(errs ...error) error {
	anyFailure := slices.ContainsFunc(errs, func(err error) bool { return err != nil && !errors.Is(err, ErrRefused) })
	errs = slices.Clone(errs)
	for i, err := range errs {
		if anyFailure && errors.Is(err, ErrRefused) {
			errs[i] = Opaque(err)
		}
	}
	return errors.Join(errs...)
}
