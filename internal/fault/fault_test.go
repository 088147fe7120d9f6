package fault

import (
	"errors"
	"fmt"
	"slices"
	"testing"
)

func TestTheOutermostHintWins(t *testing.T) {
	inner := Errorf("inner").Hintf("do this")
	for want, err := range map[string]error{
		"":        errors.New("plain"),
		"do this": fmt.Errorf("wrapped: %w", Errorf("without its own: %w", inner)),
		"do that": Errorf("outer: %w", inner).Hintf("do that"),
	} {
		if got := Hint(err); got != want {
			t.Errorf("Hint(%v) = %q, want %q", err, got, want)
		}
	}
}

func TestWorstIsARefusalOnlyIfAllAre(t *testing.T) {
	refusal, failure := Refusef("shut").Hintf("open it"), errors.New("broken")
	if err := Worst(nil, refusal, refusal); !errors.Is(err, ErrRefused) {
		t.Errorf("two refusals give the failure %v", err)
	}
	err := Worst(refusal, failure)
	if errors.Is(err, ErrRefused) || !errors.Is(err, failure) || err.Error() != "shut\nbroken" || Hint(err) != "open it" {
		t.Errorf("a refusal and a failure give %q, with the hint %q", err, Hint(err))
	}
	if err := Worst(nil, nil); err != nil {
		t.Errorf("no error gives %v", err)
	}
}

func TestQuotationsSurviveWrapping(t *testing.T) {
	engine, server := Quote(errors.New("engine")), QuoteWithHint(Errorf("server").Hintf("its hint"))
	err := Opaque(errors.Join(fmt.Errorf("planning: %w", engine), Errorf("deploying: %w", server)))
	if got, want := Quotations(err), []string{"engine", "server", "its hint"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
