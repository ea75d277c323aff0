package observe

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"holdfast/db"
)

const sampleTimeout = 5 * time.Second

// Sources are asked at each scrape, and never in between.
type Sources struct {
	Load   func(context.Context) (db.Load, error)
	Health Health
}

var (
	openRuns    = prometheus.NewDesc("runs_open", "Runs that have not closed, in the whole database.", []string{"state"}, nil)
	undelivered = prometheus.NewDesc("deliveries_undelivered", "Deliveries still tried or given up, in the whole database.", []string{"state"}, nil)
	readiness   = prometheus.NewDesc("component_ready", "1 if the component works, and 0 if not.", []string{"component"}, nil)
)

type sampled struct {
	Sources
	components vocabulary
}

func registerSampled(registry prometheus.Registerer, sources Sources) {
	registry.MustRegister(&sampled{Sources: sources}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
}

func (*sampled) Describe(to chan<- *prometheus.Desc) {
	to <- openRuns
	to <- undelivered
	to <- readiness
}

func (s *sampled) Collect(to chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), sampleTimeout)
	defer cancel()
	gauge := func(of *prometheus.Desc, label string, value int64) {
		to <- prometheus.MustNewConstMetric(of, prometheus.GaugeValue, float64(value), label)
	}
	_, components := s.Health.byComponent(ctx)
	ready := map[string]int64{}
	for name, status := range components {
		if label := s.components.label(name); status == statusOK {
			ready[label] = 1
		} else {
			ready[label] = 0
		}
	}
	for label, value := range ready {
		gauge(readiness, label, value)
	}
	load, err := s.Load(ctx)
	if err != nil {
		return // A gap is truer than a zero, and the database's readiness says why.
	}
	for state, count := range load.Runs {
		gauge(openRuns, string(state), count)
	}
	for state, count := range load.Deliveries {
		gauge(undelivered, string(state), count)
	}
}
