package tfstate

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/mask"
)

// A Version identifies one state exactly. The zero value means no state.
type Version struct {
	Lineage string `json:"lineage,omitempty"`
	Serial  int64  `json:"serial"`
	SHA256  string `json:"sha256,omitempty"`
}

func (v Version) String() string {
	if v == (Version{}) {
		return "no state"
	}
	return fmt.Sprintf("serial %d of lineage %.8s", v.Serial, v.Lineage)
}

// State is what tfrun learns from a state file.
type State struct {
	Version Version
	// Resources counts managed resource instances.
	Resources int
	// Encrypted marks OpenTofu's encrypted state, of which only Version is known.
	Encrypted bool
	// Secrets are the values marked sensitive.
	Secrets []string
	Outputs map[string]Output
	// Addresses are those of the managed resource instances.
	Addresses []string
}

// An Output is one of the root module's.
type Output struct {
	// Value has the shape that the stack gives it.
	Value     any  `json:"value"`
	Sensitive bool `json:"sensitive"`
}

type stateFile struct {
	Lineage       string            `json:"lineage"`
	Serial        int64             `json:"serial"`
	EncryptedData string            `json:"encrypted_data"`
	Outputs       map[string]Output `json:"outputs"`
	Resources     []struct {
		Module    string `json:"module"`
		Mode      string `json:"mode"`
		Type      string `json:"type"`
		Name      string `json:"name"`
		Instances []struct {
			Key        json.RawMessage `json:"index_key"`
			Attributes json.RawMessage `json:"attributes"`
			Sensitive  [][]step        `json:"sensitive_attributes"`
		} `json:"instances"`
	} `json:"resources"`
}

// A step's value is an attribute name, or an object holding an index.
type step struct {
	Value any `json:"value"`
}

// Parse reads a state file. Like Terraform, it takes an empty file as no state.
func Parse(data []byte) (State, error) {
	if len(data) == 0 {
		return State{}, nil
	}
	var file stateFile
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&file); err != nil {
		return State{}, fmt.Errorf("not a Terraform state: %w", err)
	}
	if file.Lineage == "" && file.EncryptedData == "" {
		return State{}, errors.New("not a Terraform state: it has no lineage")
	}

	sum := sha256.Sum256(data)
	state := State{
		Version:   Version{Lineage: file.Lineage, Serial: file.Serial, SHA256: hex.EncodeToString(sum[:])},
		Encrypted: file.EncryptedData != "",
		Outputs:   file.Outputs,
	}
	for name, output := range file.Outputs {
		if output.Sensitive {
			state.Secrets = append(state.Secrets, mask.NamedLeaves(name, output.Value)...)
		}
	}
	for _, resource := range file.Resources {
		if resource.Mode == "managed" {
			state.Resources += len(resource.Instances)
		}
		for _, instance := range resource.Instances {
			if resource.Mode == "managed" {
				address := strings.TrimPrefix(resource.Module+"."+resource.Type+"."+resource.Name, ".")
				state.Addresses = append(state.Addresses, address+index(instance.Key))
			}
			if len(instance.Sensitive) == 0 {
				continue
			}
			attributes, _ := mask.DecodeCollection(string(instance.Attributes))
			for _, steps := range instance.Sensitive {
				state.Secrets = append(state.Secrets, mask.Leaves(follow(attributes, steps))...)
			}
		}
	}
	return state, nil
}

// index returns an instance's key as an address has it, such as [0] or ["a"].
func index(key json.RawMessage) string {
	var text string
	switch {
	case len(key) == 0:
		return ""
	case json.Unmarshal(key, &text) == nil:
		return "[" + strconv.Quote(text) + "]"
	}
	return "[" + string(key) + "]"
}

// NewEmpty returns a state file such as that version of the engine writes for a new workspace.
func NewEmpty(engineVersion string) []byte {
	const layout = `{
  "version": 4,
  "terraform_version": %q,
  "serial": 1,
  "lineage": %q,
  "outputs": {},
  "resources": [],
  "check_results": null
}
`
	return fmt.Appendf(nil, layout, engineVersion, uuid.NewString())
}

// WithLineage gives a lineage and a first serial to a state that has neither, and returns any other as it is.
// The engine assigns them only as it uploads, so a first apply that could not even try leaves a state without.
func WithLineage(data []byte) []byte {
	var fields map[string]json.RawMessage
	if json.Unmarshal(data, &fields) != nil || string(fields["lineage"]) != `""` || fields["encrypted_data"] != nil {
		return data
	}
	fields["lineage"], fields["serial"] = json.RawMessage(strconv.Quote(uuid.NewString())), json.RawMessage("1")
	completed, _ := json.MarshalIndent(fields, "", "  ") // they have just been decoded
	return completed
}

// Equivalent tells whether two state files are the same once they are normalised.
func Equivalent(a, b []byte) bool {
	a, b = Normalise(a), Normalise(b)
	return a != nil && bytes.Equal(a, b)
}

// Normalise drops what differs each time that an engine prints one state: the
// layout, the engine's version and the order of the checks. It returns nil for anything but a JSON object.
func Normalise(data []byte) []byte {
	var fields map[string]json.RawMessage
	if json.Unmarshal(data, &fields) != nil {
		return nil
	}
	delete(fields, "terraform_version")
	delete(fields, "check_results")
	normal, _ := json.Marshal(fields) // they have just been decoded
	return normal
}

// follow returns the part of value that steps lead to.
func follow(value any, steps []step) any {
	for _, s := range steps {
		key := s.Value
		if index, ok := key.(map[string]any); ok {
			key = index["value"]
		}
		switch v := value.(type) {
		case map[string]any:
			// An attribute of dynamic type is stored as {"value": …, "type": …}.
			if _, typed := v["type"]; typed && len(v) == 2 && v["value"] != nil && key != "value" && key != "type" {
				value = follow(v["value"], []step{s})
			} else {
				value = v[fmt.Sprint(key)]
			}
		case []any:
			number, _ := key.(json.Number)
			i, err := number.Int64()
			if err != nil || i < 0 || i >= int64(len(v)) {
				return value // an element of a set, which has no index
			}
			value = v[i]
		}
	}
	if v, ok := value.(map[string]any); ok && len(v) == 2 && v["type"] != nil && v["value"] != nil {
		return v["value"]
	}
	return value
}
