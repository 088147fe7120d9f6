package terraform

import (
	"strings"
	"testing"
)

func TestKnownFaultsGoByEngineAndVersion(t *testing.T) {
	for engine, want := range map[Engine]string{
		{Name: terraformName, Version: "1.3.9"}:      "lacks KMS keys",
		{Name: terraformName, Version: "1.4.7"}:      "only when an apply ends",
		{Name: terraformName, Version: "1.5.0"}:      "",
		{Name: terraformName, Version: "1.9.8"}:      "",
		{Name: terraformName, Version: "1.10.0-rc1"}: "misread variables",
		{Name: terraformName, Version: "1.10.1"}:     "misread variables",
		{Name: terraformName, Version: "1.10.2"}:     "",
		{Name: tofuName, Version: "1.10.0"}:          "",
	} {
		err := engine.KnownFault()
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s %s: got %v, want %q", engine.Name, engine.Version, err, want)
		}
	}
}
