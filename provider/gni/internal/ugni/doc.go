// Package ugni calls the uGNI library, or its simulator, through one table of functions. It
// holds all of the provider's cgo and unsafe code, and all memory that the library keeps
// pointers to.
package ugni
