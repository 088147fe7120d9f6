package ci

import (
	"slices"
	"testing"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/record"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
)

func TestDeferredUnitsComeFromTheReportOnlyForAnOlderManifest(t *testing.T) {
	shown := &report.Report{Units: []report.Unit{
		{Stack: "a", Workspace: "staging", Status: report.Deferred},
		{Stack: "b", Workspace: "production", Status: report.Deferred, Preview: true},
		{Stack: "c", Workspace: "staging", Status: report.Changes},
	}}
	for stored, want := range map[string][]record.UnitName{
		`{"format": 1}`:                 {{Stack: "a", Workspace: "staging"}},
		`{"format": 1, "deferred": []}`: nil,
		`{"format": 1, "deferred": [{"stack": "d", "workspace": "staging"}]}`: {{Stack: "d", Workspace: "staging"}},
	} {
		manifest := &record.Manifest{}
		if err := record.Decode("manifest", []byte(stored), manifest); err != nil {
			t.Fatal(err)
		}
		if got := DeferredUnits(manifest, shown); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", stored, got, want)
		}
	}
}
