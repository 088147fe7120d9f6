package providercache

// TakeTurn stands for an init that is downloading, and never ends.
func (c *Cache) TakeTurn() { c.turn <- struct{}{} }

// LockedVersions returns the versions in the lock file of the stack at dir.
func LockedVersions(dir string) (versions []string, err error) {
	lock, err := readLockFile(dir)
	for _, s := range lock.selections {
		versions = append(versions, s.Version)
	}
	return versions, err
}
