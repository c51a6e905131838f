//go:build linux && cgo

package gni

import (
	"fmt"

	"fibench/fabric"
)

// Diagnose checks the library and the credentials, and with both it attaches to the NIC.
func (p provider) Diagnose(config fabric.Config) []fabric.Finding {
	findings := []fabric.Finding{p.diagnoseLibrary(), p.diagnoseCredentials()}
	if findings[0].Cure != "" || findings[1].Cure != "" {
		return findings
	}
	config.Caps |= fabric.CapWait
	s, err := p.settings(config)
	if err != nil {
		return append(findings, fabric.Finding{Topic: "options", Value: err.Error(), Cure: "correct the option"})
	}
	t, err := open(s, nil)
	if err != nil {
		return append(findings, fabric.Finding{Topic: "NIC", Value: err.Error(), Cure: cureDevice + ", in the job that the cookie belongs to"})
	}
	limits := t.Limits()
	nic := fabric.Finding{Topic: "NIC", Value: fmt.Sprintf("%s at address %d", limits.Device, t.self.NIC)}
	if limits.Simulated != "" {
		nic.Value += ", simulated by the " + limits.Simulated
	}
	findings = append(findings, nic,
		fabric.Finding{Topic: "waiting", Value: limits.Details[detailWait]},
		fabric.Finding{Topic: "memory descriptors", Value: fmt.Sprintf("%d for each rank", t.maxRegions)})
	if err := t.Close(); err != nil {
		findings = append(findings, fabric.Finding{Topic: "closing", Value: err.Error(), Cure: "report this with the output of scripts/check-gni"})
	}
	return findings
}

func (p provider) diagnoseLibrary() fabric.Finding {
	library, err := p.library()
	if err != nil {
		return fabric.Finding{Topic: "library", Value: err.Error(), Cure: cureLibrary + "; " + cureElsewhere}
	}
	version, err := library.Identify()
	if err != nil {
		return fabric.Finding{Topic: "library", Value: err.Error(), Cure: cureDevice + "; " + cureElsewhere}
	}
	return fabric.Finding{Topic: "library", Value: "uGNI " + version}
}

func (p provider) diagnoseCredentials() fabric.Finding {
	credentials, source, err := p.credentials()
	if err != nil {
		return fabric.Finding{Topic: "credentials", Value: err.Error(), Cure: cureCredentials}
	}
	value := fmt.Sprintf("cookie with fingerprint %04x, from %s", fingerprint(credentials), source)
	return fabric.Finding{Topic: "credentials", Value: value, MustAgree: true}
}
