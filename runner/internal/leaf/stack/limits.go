package stack

// Beyond these limits, [Load] fails.
const (
	// MaxModuleDepth is how deeply local modules may call each other.
	MaxModuleDepth = 64
	// MaxFileSize is the size in bytes of the largest Terraform file.
	MaxFileSize = 64 << 20
)

// Beyond these limits, a unit's [Inputs] are in doubt.
const (
	// MaxInputFiles is how many files and folders one unit's inputs may list.
	MaxInputFiles = 100_000
	// MaxInputBytes is how much of them is hashed.
	MaxInputBytes = 1 << 30
)

// Beyond these limits, [CheckPattern] refuses a glob.
const (
	// MaxPatternLength is in bytes.
	MaxPatternLength = 4096
	// MaxPatternExpansion is how many patterns its {a,b} may stand for.
	MaxPatternExpansion = 1024
	// MaxPatternDoubleStars is how often it may have **.
	MaxPatternDoubleStars = 8
)
