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
