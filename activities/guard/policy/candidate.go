package policy

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go"

	"holdfast/activities/guard"
	"holdfast/internal/domain"
	"holdfast/internal/textfile"
)

type candidate struct {
	*Policy
	policies *set
}

// With returns the policies as they would be with these files in policies/, to try on past calls.
func (p *Policy) With(changed []domain.PolicyFile) (guard.Candidate, error) {
	if err := p.loaded.Err(); err != nil && len(changed) == 0 {
		return nil, domain.Errorf(domain.Invalid, "%v", err)
	}
	files := slices.Clone(p.loaded.Current().files)
	for _, file := range changed {
		file = domain.PolicyFile{Name: folderName + "/" + path.Base(file.Name), Text: textfile.Decode([]byte(file.Text))}
		if !strings.HasSuffix(strings.ToLower(file.Name), extension) || len(file.Text) > maxFileBytes {
			return nil, domain.Errorf(domain.Invalid, "%s would not be read: a policy's name ends in %s, and it has at most %d bytes.", domain.Clip(file.Name, 80), extension, maxFileBytes)
		}
		files = append(slices.DeleteFunc(files, func(other domain.PolicyFile) bool { return other.Name == file.Name }), file)
	}
	compiled, err := compile(p.options, files)
	if err != nil {
		return nil, domain.Errorf(domain.Invalid, "%v", err)
	}
	return candidate{Policy: p, policies: compiled}, nil
}

// Check leaves this hour's actions out of account, since they say nothing about a past call.
func (c candidate) Check(ctx context.Context, call guard.Case) ([]domain.Finding, error) {
	requests, err := c.requests(ctx, call)
	for _, request := range requests {
		request.facts["actions_last_hour"] = cedar.Long(0)
	}
	return c.policies.decideAll(requests), err
}

func (candidate) Replaces(finding domain.Finding) bool {
	return finding.Check == checkName && finding.Rule != ruleHourlyLimit
}
