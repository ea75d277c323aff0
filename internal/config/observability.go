package config

// Observability governs metrics and traces. It is read at the start.
type Observability struct {
	// Metrics serves Prometheus's format at /metrics.
	Metrics bool   `yaml:"metrics"`
	Traces  Traces `yaml:"traces"`
}

// Traces names an OpenTelemetry collector.
type Traces struct {
	// Endpoint, if empty, turns tracing off.
	Endpoint string `yaml:"endpoint"`
	// Protocol is http or grpc.
	Protocol string            `yaml:"protocol"`
	Headers  map[string]Secret `yaml:"headers"`
	// SampleRatio is the share of runs that are traced.
	SampleRatio float64 `yaml:"sample_ratio"`
	// IncludeContent sends the newest message and the reply of each model call.
	IncludeContent bool `yaml:"include_content"`
}

// SetDefaults implements strictyaml.Defaulter.
func (o *Observability) SetDefaults() {
	*o = Observability{Metrics: true, Traces: Traces{Protocol: "http", SampleRatio: 1}}
}

func (t *Traces) check(c checker) {
	c.httpURL("endpoint", &t.Endpoint)
	c.oneOf("protocol", &t.Protocol, "http", "grpc")
	if !(t.SampleRatio >= 0 && t.SampleRatio <= 1) {
		c.fail("sample_ratio", "expected a number from 0 to 1")
	}
}
