package openclaw

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"holdfast/db"
	"holdfast/internal/domain"
)

// allowlist is OpenClaw's exec policy. Its entries are our grants.
type allowlist struct {
	Version  int                   `json:"version"`
	Defaults object                `json:"defaults"`
	Agents   map[string]agentEntry `json:"agents"`
}

type agentEntry struct {
	Allowlist   []allowed `json:"allowlist"`
	Security    string    `json:"security,omitempty"`
	Ask         string    `json:"ask,omitempty"`
	AskFallback string    `json:"askFallback,omitempty"`
}

type allowed struct {
	ID      string `json:"id"`
	Pattern string `json:"pattern"`
}

// policyDefaults says the one thing that is true of every Holdfast: no answer is a denial.
var policyDefaults = object{"askFallback": deny}

func (c *call) allowed(ctx context.Context, store db.Reader) (entries []allowed, hash string, err error) {
	page, err := store.Grants(ctx, c.who, db.Paging{Limit: db.MaxPageSize})
	entries = []allowed{}
	for _, grant := range page.Items {
		if !grant.Terms.Refuses {
			entries = append(entries, allowed{ID: grant.ID, Pattern: grant.Terms.Covers + ", " + grant.Lasts()})
		}
	}
	return entries, fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, entries))), err
}

func execApprovalsGet(ctx context.Context, c *call, _ struct{}) (any, error) {
	entries, hash, err := c.allowed(ctx, c.Store.Reader)
	file := allowlist{Version: 1, Defaults: policyDefaults, Agents: map[string]agentEntry{mainAgent: {Allowlist: entries}}}
	return object{"path": storeName, "exists": true, "hash": hash, "file": file}, err
}

type allowlistParams struct {
	File     *allowlist `json:"file"`
	BaseHash string     `json:"baseHash"`
}

// execApprovalsSet revokes the grants that the file leaves out. Only an answer to a prompt can make one.
func execApprovalsSet(ctx context.Context, c *call, p allowlistParams) (any, error) {
	if p.File == nil {
		return nil, invalid("invalid exec.approvals.set params: file is missing")
	}
	var kept []allowed
	changesPolicy := len(p.File.Defaults) > 0 && !maps.Equal(p.File.Defaults, policyDefaults)
	for _, agent := range p.File.Agents {
		kept, changesPolicy = append(kept, agent.Allowlist...), changesPolicy || agent.Security+agent.Ask+agent.AskFallback != ""
	}
	if changesPolicy {
		return nil, invalid("Nothing was changed: what asks is decided by rules.yaml and policies/, not by security, ask or askFallback.")
	}
	err := c.Store.Tx(ctx, func(tx *db.Tx) error {
		entries, hash, err := c.allowed(ctx, tx.Reader)
		switch {
		case err != nil:
			return err
		case p.BaseHash != hash:
			return invalid("Nothing was changed: baseHash is missing or out of date. Call exec.approvals.get and try again.")
		case slices.ContainsFunc(kept, func(entry allowed) bool { return !slices.Contains(entries, entry) }):
			return invalid("Nothing was changed: entries can only be removed here. To add one, answer an approval with allow-always.")
		}
		for _, entry := range entries {
			if !slices.Contains(kept, entry) {
				if _, err := tx.RevokeGrant(ctx, c.who, entry.ID); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return execApprovalsGet(ctx, c, struct{}{})
}

type approvalHistoryParams struct {
	Cursor string `json:"cursor"`
	Limit  int    `json:"limit"`
	Kind   string `json:"kind"`
}

// approvalHistory lists the approvals that have ended, so a page may be short.
func approvalHistory(ctx context.Context, c *call, p approvalHistoryParams) (any, error) {
	items := []object{}
	if p.Kind != "" && p.Kind != "exec" {
		return object{"items": items}, nil
	}
	page, err := c.Store.Approvals(ctx, c.who, db.ApprovalFilter{}, db.Paging{Cursor: p.Cursor, Limit: bounded(p.Limit, 50, 100)})
	for _, approval := range page.Items {
		if approval.State != domain.ApprovalPending {
			items = append(items, approvalSnapshot(approval))
		}
	}
	if page.Next == "" {
		return object{"items": items}, err
	}
	return object{"items": items, "nextCursor": page.Next}, err
}
