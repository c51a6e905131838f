package hint

// Claim fetches so many lines, at least one, for writing.
//
//go:noescape
func Claim(start *byte, lines int)

// Release pushes so many lines, at least one, to the cache that all cores share.
//
//go:noescape
func Release(start *byte, lines int)

// Swap releases one line and claims another.
//
//go:noescape
func Swap(release, claim *byte)

// Fetch fetches a line for reading.
//
//go:noescape
func Fetch(line *byte)
