// Package ofi runs the interfaces of package fabric straight on a real libfabric, without the
// native core. Open it as "ofi:NAME", where NAME is one of libfabric's providers.
//
// It is built only with the tag ofi, against the headers that pkg-config finds, and loads
// libfabric.so.1 when the first domain opens. It emulates nothing: what libfabric's provider
// lacks, the domain lacks.
package ofi

import "fibench/fabric"

const domainOption = "ofi-domain"

type provider struct{}

func init() { fabric.Register(provider{}) }

func (provider) Describe() fabric.Description {
	return fabric.Description{
		Name: "ofi", Summary: "a provider of the installed libfabric, such as ofi:tcp or ofi:cxi", Family: true,
		Options: []fabric.Option{{Name: domainOption, Usage: "the libfabric domain to use, by the `name` that fi_info shows"}},
	}
}
