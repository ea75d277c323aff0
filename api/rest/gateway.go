package rest

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"holdfast/api/auth"
	"holdfast/internal/client"
	"holdfast/internal/domain"
)

func (s *server) gatewayRoutes() {
	route(s, huma.Operation{OperationID: "get-status", Method: http.MethodGet, Path: "/status", Summary: "Read the version and what is degraded"}, s.getStatus)
	route(s, huma.Operation{OperationID: "list-skills", Method: http.MethodGet, Path: "/skills", Summary: "List skills, loadable or not"}, s.listSkills)
	route(s, huma.Operation{
		OperationID: "create-sign-in-link", Method: http.MethodPost, Path: "/sign-in-links", Summary: "Make a one-time link that signs a browser in",
		DefaultStatus: http.StatusCreated,
	}, s.createSignInLink)
}

func (s *server) getStatus(ctx context.Context, who domain.Principal, _ *struct{}) (client.Status, error) {
	status := client.Status{Version: s.Version, Principal: who, Problems: []domain.Problem{}}
	if who.Admin {
		status.Problems, status.Tunnel = orEmpty(s.Problems(ctx)), s.tunnel()
	}
	return status, nil
}

func (s *server) tunnel() *client.Tunnel {
	if s.Tunnel == nil {
		return nil
	}
	return s.Tunnel()
}

func (s *server) listSkills(ctx context.Context, who domain.Principal, in *Paging) (client.List[client.Skill], error) {
	skip, size, err := in.window()
	if err != nil {
		return client.List[client.Skill]{}, err
	}
	user, err := s.Store.User(ctx, who.ID)
	if err != nil {
		return client.List[client.Skill]{}, err
	}
	all := slices.DeleteFunc(slices.Clone(s.Skills()), func(skill client.Skill) bool { return !user.HasSkill(strings.TrimPrefix(skill.Path, "/skills/")) })
	return listOf(windowPage(all[min(skip, len(all)):], skip, size), func(skill client.Skill) client.Skill {
		skill.Problems = orEmpty(skill.Problems)
		return skill
	}), nil
}

type signInLinkInput struct {
	Body *client.NewSignInLink
	base string
}

// Resolve makes the link lead to the address by which the caller came.
func (in *signInLinkInput) Resolve(ctx huma.Context) []error {
	r, _ := humago.Unwrap(ctx)
	in.base = auth.Scheme(r) + "://" + r.Host
	return nil
}

func (s *server) createSignInLink(_ context.Context, who domain.Principal, in *signInLinkInput) (link client.SignInLink, err error) {
	if who != domain.Owner {
		return link, domain.Errorf(domain.Forbidden, "A sign-in link signs in as the owner, so only the owner may make one.")
	}
	var next string
	if in.Body != nil {
		next = in.Body.Next
	}
	if next != "" && !auth.IsLocalPath(next) {
		return link, domain.Errorf(domain.Invalid, "next must be a path on this gateway, such as /temporal/.")
	}
	return client.SignInLink{ExpiresAt: time.Now().Add(auth.LinkLifetime), URL: s.Auth.SignInLink(in.base, next)}, nil
}
