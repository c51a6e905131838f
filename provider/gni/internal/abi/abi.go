// Package abi holds our declarations of the uGNI binary interface, as C headers.
package abi

import "embed"

// Headers are the declarations. The Go build cache does not see a header in another directory
// change, so packages that include one import this package, which changes with it.
//
//go:embed *.h
var Headers embed.FS
