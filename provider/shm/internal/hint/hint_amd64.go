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

// FarApart is set on the CPUs on which Release works: large ones, whose cores share a slow mesh. On
// others, a hint beside a lone frame only delays it.
var FarApart = extendedFeatures()&cldemote != 0

const cldemote = 1 << 25

func extendedFeatures() uint32
