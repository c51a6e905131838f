//go:build !amd64

package hint

// Claim does nothing here: its effect has been measured on amd64 only.
func Claim(*byte, int) {}

// Release does nothing here.
func Release(*byte, int) {}

// Swap does nothing here.
func Swap(_, _ *byte) {}

// Fetch does nothing here.
func Fetch(*byte) {}

// FarApart is never set here.
const FarApart = false
