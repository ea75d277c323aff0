package signin

import (
	"context"

	"holdfast/internal/domain"
)

// grantable returns the scopes with which by may let someone in as the user. No scopes means fallback.
func (s *Service) grantable(ctx context.Context, by domain.Principal, user string, scopes []string, fallback domain.Access) (domain.Access, error) {
	if err := mayActFor(by, user); err != nil {
		return 0, err
	}
	who, err := s.store.Principal(ctx, user)
	if err != nil || len(scopes) == 0 {
		return fallback & who.Access(), err
	}
	access, err := domain.ParseAccess(scopes)
	if err == nil && access&^who.Access() != 0 {
		return 0, domain.Errorf(domain.Invalid, "The user %q is no admin, so cannot have the scope admin.", user)
	}
	return access, err
}

func mayActFor(by domain.Principal, user string) error {
	if user == domain.Owner.ID && by.ID != user {
		return domain.Errorf(domain.Forbidden, "Only the owner may change how the owner signs in.")
	}
	return by.Need(domain.AdminAccess)
}

// manages reports whether by may see and take away what a user signs in with.
func manages(by domain.Principal, user string) bool {
	return by.ID == user && by.Withheld == 0 || mayActFor(by, user) == nil
}
