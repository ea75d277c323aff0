package domain

import "time"

// The roles of a process.
const (
	ProcessAll     = "all"
	ProcessGateway = "gateway"
	ProcessWorker  = "worker"
)

// ProcessRoles lists the roles.
var ProcessRoles = []string{ProcessAll, ProcessGateway, ProcessWorker}

// Member is one process of a cluster.
type Member struct {
	Role      string    `json:"role" enum:"gateway,worker"`
	Host      string    `json:"host"`
	Version   string    `json:"version"`
	StartedAt time.Time `json:"started_at"`
	SeenAt    time.Time `json:"seen_at"`
	// Up is false once it has missed several reports.
	Up bool `json:"up"`
	// Holds counts the conversations and MCP servers whose work returns to it.
	Holds int `json:"holds"`
}

// Cluster lists the processes that have reported in the last week. A single process lists none.
type Cluster struct {
	Members []Member `json:"members"`
}

// HostQueue is the task queue that only the worker with this host id polls. It is stored in histories.
func HostQueue(host string) string { return TaskQueue + "@" + host }

// FailureElsewhere is the stored type of the failure by which an activity, having done nothing, asks
// to be run on another host. Its detail is an Elsewhere.
const FailureElsewhere = "Elsewhere"

// Elsewhere names the host that holds what an activity needs.
type Elsewhere struct {
	Host string `json:"host"`
	// Wait is how long to wait for that host before asking again.
	Wait time.Duration `json:"wait"`
}
