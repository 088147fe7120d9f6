package record

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/check"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/tfstate"
)

// A SavedPlan is all that the apply job needs from the plan job. It holds
// secrets. It is stored as a zip of plan.json, tfplan, tfplan.json and files/N.
type SavedPlan struct {
	Header
	Origin
	Subject
	HasChanges bool `json:"has_changes"`
	// ChangesOutputs is false in the plans of earlier releases, where only the JSON tells.
	ChangesOutputs bool `json:"changes_outputs,omitempty"`
	// Encrypted is set if OpenTofu has encrypted PlanFile. JSON and Variables would undo that, and are left out.
	Encrypted bool   `json:"encrypted,omitempty"`
	Repair    Repair `json:"repair,omitzero"`
	// State is the state that the plan starts from.
	State tfstate.Version `json:"state"`
	// StateRevision is that state's, by which a listing can show that it still stands. Earlier releases leave it, Sync and UnitRecord out.
	StateRevision store.Revision `json:"state_revision,omitempty"`
	Sync          SyncBase       `json:"sync,omitzero"`
	// UnitRecord spares the apply a request, if a listing shows the unit's record at the same revision.
	UnitRecord Copy `json:"unit_record,omitzero"`
	// Checkout is set when the plan holds the checkout's absolute path, and so
	// can be applied only there.
	Checkout string `json:"checkout,omitempty"`
	// Variables are the plan job's TF_VAR_ values, less the ephemeral ones.
	Variables map[string]string `json:"variables,omitempty"`
	// Fingerprint is what the plan was made of, unless that is in doubt.
	Fingerprint *Fingerprint `json:"fingerprint,omitempty"`
	// Files are the provider lock file and what the plan and its hooks generated.
	Files []File `json:"files,omitempty"`
	// RerunHooks is set if a hook's var file is left out of Files, since it would undo the encryption.
	RerunHooks bool `json:"rerun_hooks,omitempty"`
	// Checks are what the checks said of the plan.
	Checks []check.Result `json:"checks,omitempty"`

	PlanFile []byte `json:"-"`
	// JSON is the engine's rendering of PlanFile, which the gates read. An empty
	// plan may have none.
	JSON []byte `json:"-"`
}

// A Copy is a record as it was stored at one revision. The zero value is for one that is not stored.
type Copy struct {
	Data     []byte         `json:"data"`
	Revision store.Revision `json:"revision"`
}

// A File travels with a saved plan.
type File struct {
	// Path is from the repository root, or absolute for a file outside it.
	Path string      `json:"path"`
	Mode fs.FileMode `json:"mode"`
	// OfHook marks a hook's output, which init may need.
	OfHook bool   `json:"of_hook,omitempty"`
	Data   []byte `json:"-"`
}

const (
	headerEntry = "plan.json"
	planEntry   = "tfplan"
	jsonEntry   = "tfplan.json"
)

func fileEntry(i int) string { return "files/" + strconv.Itoa(i) }

// Digest returns the SHA-256 that pins a packed plan.
func Digest(packed []byte) string {
	sum := sha256.Sum256(packed)
	return hex.EncodeToString(sum[:])
}

// Pack returns p as a zip.
func (p *SavedPlan) Pack() ([]byte, error) {
	header, err := Encode(p)
	if err != nil {
		return nil, err
	}
	entries := []File{{Path: headerEntry, Data: header}, {Path: planEntry, Data: p.PlanFile}}
	if p.JSON != nil {
		entries = append(entries, File{Path: jsonEntry, Data: p.JSON})
	}
	for i, file := range p.Files {
		entries = append(entries, File{Path: fileEntry(i), Data: file.Data})
	}

	var packed bytes.Buffer
	packed.Grow(len(p.PlanFile) + len(p.JSON)/16)
	archive := zip.NewWriter(&packed)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	for _, entry := range entries {
		method := zip.Deflate
		if entry.Path == planEntry {
			method = zip.Store // it is a zip already
		}
		w, err := archive.CreateHeader(&zip.FileHeader{Name: entry.Path, Method: method})
		if err == nil {
			_, err = w.Write(entry.Data)
		}
		if err != nil {
			return nil, fmt.Errorf("packing %s: %w", entry.Path, err)
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	return packed.Bytes(), nil
}

// UnpackHeader is [Unpack] without the contents of the files, which can be large.
func UnpackHeader(name string, packed []byte) (*SavedPlan, error) {
	p, _, err := openPacked(name, packed)
	return p, err
}

func openPacked(name string, packed []byte) (*SavedPlan, *zip.Reader, error) {
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		return nil, nil, damagedPlan(name, err)
	}
	header, err := readEntry(archive, headerEntry)
	if err != nil {
		return nil, nil, damagedPlan(name, err)
	}
	p := &SavedPlan{}
	if err := Decode(name, header, p); err != nil {
		return nil, nil, err
	}
	return p, archive, nil
}

func damagedPlan(name string, err error) error {
	return fault.Refusef("%s is damaged: %w", name, err).Hintf("plan again")
}

// Unpack reads what [SavedPlan.Pack] wrote.
func Unpack(name string, packed []byte) (*SavedPlan, error) {
	p, archive, err := openPacked(name, packed)
	if err != nil {
		return nil, err
	}
	if p.PlanFile, err = readEntry(archive, planEntry); err != nil {
		return nil, damagedPlan(name, err)
	}
	if p.JSON, err = readEntry(archive, jsonEntry); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, damagedPlan(name, err)
	}
	for i := range p.Files {
		if p.Files[i].Data, err = readEntry(archive, fileEntry(i)); err != nil {
			return nil, damagedPlan(name, err)
		}
	}
	return p, nil
}

func readEntry(archive *zip.Reader, name string) ([]byte, error) {
	entry, err := archive.Open(name)
	if err != nil {
		return nil, err
	}
	defer entry.Close()
	return io.ReadAll(entry)
}
