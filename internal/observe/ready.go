package observe

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"holdfast/internal/domain"
)

const (
	statusOK       = "ok"
	statusDegraded = "degraded"
	statusDown     = "down"
)

// Health reports whether turns can run, and what does not work.
type Health func(context.Context) (ready bool, problems []domain.Problem)

// byComponent always names the components that every turn needs, and the others while they have a problem.
func (h Health) byComponent(ctx context.Context) (bool, map[string]string) {
	ready, problems := h(ctx)
	components := map[string]string{"database": statusOK, "temporal": statusOK, "model": statusOK, "config": statusOK, "journal": statusOK}
	for _, problem := range problems {
		components[problem.Component] = statusDegraded
		if !ready && slices.Contains([]string{"database", "temporal", "cluster"}, problem.Component) {
			components[problem.Component] = statusDown
		}
	}
	return ready, components
}

// ServeHTTP is open to all, so it names components and never says what is wrong with them.
func (h Health) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ready, components := h.byComponent(r.Context())
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	if !ready {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"ok": ready, "components": components}) // It fails only when the client has gone.
}
