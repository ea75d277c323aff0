package db

import (
	"context"
	"fmt"
	"time"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

// ReportMember says that a process is alive. It should do so every two seconds.
func (s *Store) ReportMember(ctx context.Context, member domain.Member) error {
	return s.q.MemberReport(ctx, dbgen.MemberReportParams{Role: member.Role, Host: member.Host, Version: member.Version, StartedAt: member.StartedAt})
}

// Members lists the cluster's processes, gateways first.
func (r Reader) Members(ctx context.Context) ([]domain.Member, error) {
	rows, err := r.q.MemberList(ctx)
	return mapped(rows, func(row dbgen.MemberListRow) domain.Member { return domain.Member(row) }), err
}

// PruneMembers forgets the processes that have been silent for a week, and what they held.
func (s *Store) PruneMembers(ctx context.Context) error { return s.q.MemberPrune(ctx) }

// Place returns the host that holds a thing, and for how long that host has been silent.
// A thing that nobody holds, or whose host has been silent for lostAfter, goes to the asker.
func (s *Store) Place(ctx context.Context, thing, asker string, lostAfter time.Duration) (host string, silent time.Duration, err error) {
	for {
		held, err := s.q.PlacementGet(ctx, thing)
		if err != nil && !noRows(err) {
			return "", 0, fmt.Errorf("find the host of %s: %w", thing, err)
		}
		silent := time.Duration(held.SilentSeconds * float64(time.Second))
		if err == nil && (held.Host == asker || silent < lostAfter) {
			return held.Host, silent, nil
		}
		taken, err := s.q.PlacementTake(ctx, thing, asker, held.Host)
		if err != nil {
			return "", 0, fmt.Errorf("place %s: %w", thing, err)
		}
		if taken == 1 {
			return asker, 0, nil
		}
	}
}
