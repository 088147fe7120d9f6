package kube

import (
	"errors"
	"net/http"
	"time"
)

// Errors to test for with [errors.Is].
var (
	// ErrNotFound means that the object, or its namespace, does not exist.
	ErrNotFound = errors.New("not found")
	// ErrConflict means that the object changed after it was read.
	ErrConflict = errors.New("conflict")
	// ErrForbidden means that the cluster does not let these credentials do that.
	ErrForbidden = errors.New("forbidden")
	// ErrNoAPI means that the cluster does not have the kind, in that version.
	ErrNoAPI = errors.New("the cluster does not serve")

	errLost = errors.New("can no longer reach the cluster")
)

// A StatusError is the API server's refusal of a request.
type StatusError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Details struct {
		// Causes are the fields at fault.
		Causes []struct{ Field, Message string }
	} `json:"details"`

	retryAfter time.Duration
}

func (e *StatusError) Error() string { return e.Message }

// Is matches the errors above by status code.
func (e *StatusError) Is(target error) bool {
	return target == ErrNotFound && e.Code == http.StatusNotFound ||
		target == ErrConflict && e.Code == http.StatusConflict ||
		target == ErrForbidden && e.Code == http.StatusForbidden
}

func (e *StatusError) remedy() string {
	switch e.Code {
	case http.StatusUnauthorized:
		return "the cluster does not accept the credentials; renew them, or check that they are for this cluster"
	case http.StatusForbidden:
		return "grant the job's identity that permission, or meet the policy that the message names"
	case http.StatusNotFound:
		return "check the name, the namespace and the cluster"
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return "correct what the message names"
	}
	return "try again, and check the cluster's health if it goes on"
}

// Transient tells whether the request that failed with err may succeed if it is repeated.
// A cluster that has never answered is more likely misconfigured, so that is not transient.
func Transient(err error) bool {
	var refused *StatusError
	if errors.As(err, &refused) {
		return refused.Code >= http.StatusInternalServerError || refused.Code == http.StatusTooManyRequests
	}
	return errors.Is(err, errLost)
}
