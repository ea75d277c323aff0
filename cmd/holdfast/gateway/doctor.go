package gateway

import (
	"context"
	"os"

	"holdfast/cmd/holdfast/doctor"
	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/signin/certificate"
)

// examine has the doctor call this process, and not the one that the home names, which in a cluster may be another.
func (g *Gateway) examine(ctx context.Context) (findings []client.DoctorFinding, _ error) {
	self := home.Gateway{URL: g.URL(), Token: g.localToken}
	if g.certificate != nil {
		served, _ := g.certificate.Current() // A problem with its files is one of the findings.
		self.Fingerprint = certificate.Fingerprint(served.Certificate[0])
	}
	gateway := client.At(self)
	defer gateway.Close()
	exam := doctor.BeginAt(ctx, config.Options{Home: g.Home, File: g.ConfigFile, Environ: os.Environ()}, gateway)
	if exam.Gateway == nil {
		return nil, domain.Errorf(domain.Unavailable, "The gateway could not call itself at %s. Run `holdfast doctor` on its machine.", self.URL)
	}
	for _, finding := range exam.Run(ctx) {
		finding.Message = g.scrubber.String(finding.Message)
		findings = append(findings, client.DoctorFinding(finding))
	}
	return findings, nil
}
