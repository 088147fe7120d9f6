package store

import (
	"context"
	"errors"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// CheckMayWrite finds out whether s would let key be written, and changes
// nothing: its write expects a revision that no object has. A server that
// ignores that empties the object, so try a key of no value first.
func CheckMayWrite(ctx context.Context, s Store, key string) error {
	_, err := s.Put(ctx, key, nil, impossible)
	if err == nil {
		return fault.Errorf("the server wrote %s although the write's precondition did not hold", s.Name(key)).
			Hintf("remove that object, and use a storage endpoint that honours ifGenerationMatch")
	}
	if errors.Is(err, ErrConflict) {
		return nil
	}
	return err
}
