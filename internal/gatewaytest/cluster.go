package gatewaytest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/activities/sandbox/tiers"
	"holdfast/internal/domain"
)

// Cluster is several processes on one home, one scripted model, and an outside PostgreSQL and Temporal.
// Each member can Crash, Stop and Start by itself. The test's end stops them all.
type Cluster struct {
	// Gateways have the host ids g1, g2 and so on, and Workers w1, w2. A worker answers only /health.
	Gateways, Workers []*Gateway
	Database          *Database
	Temporal          *TemporalServer
}

// NewCluster starts all the members at once, on an empty home and database.
func NewCluster(t testing.TB, options Options, gateways, workers int) *Cluster {
	t.Helper()
	binary := Binary(t)
	c := &Cluster{Temporal: NewTemporalServer(t), Database: NewDatabase(t)}
	options.Env = slices.Concat(options.Env, []string{"HOLDFAST_DATABASE__URL=" + c.Database.URL, "HOLDFAST_TEMPORAL__ADDRESS=" + c.Temporal.Address})
	shared := Prepare(t, options)
	members := func(role string, count int) (all []*Gateway) {
		for i := range count {
			member := *shared
			member.Role, member.Host = role, fmt.Sprintf("%.1s%d", role, i+1)
			all = append(all, &member)
		}
		return all
	}
	c.Gateways, c.Workers = members(domain.ProcessGateway, gateways), members(domain.ProcessWorker, workers)
	t.Cleanup(func() { require.NoError(t, c.each((*Gateway).leaveCluster)) })
	require.NoError(t, c.each(func(member *Gateway) error { return member.start(binary) }))
	return c
}

func (c *Cluster) each(do func(*Gateway) error) error {
	members := slices.Concat(c.Gateways, c.Workers)
	errs := make([]error, len(members))
	var doing sync.WaitGroup
	for i, member := range members {
		doing.Go(func() { errs[i] = do(member) })
	}
	doing.Wait()
	return errors.Join(errs...)
}

func (g *Gateway) leaveCluster() (err error) {
	if name := "logs/" + g.Role + "-" + g.Host; g.t.Failed() {
		g.t.Logf("%s:\n%s\n%s", name, tail(g.Read(name+".out")), tail(g.Read(name+".log")))
	}
	if g.process != nil {
		err = g.process.Stop()
	}
	if g.Role != domain.ProcessWorker {
		return err
	}
	boxes, opening := tiers.New(tiers.Options{Home: g.Home, Host: g.Host})
	if opening != nil {
		return errors.Join(err, opening)
	}
	defer boxes.Close()
	return errors.Join(err, boxes.RemoveAll(context.Background()))
}

// HostOf returns the id of the worker that holds a conversation's sandboxes and browser.
func (c *Cluster) HostOf(conversation string) (host string) {
	c.Database.t.Helper()
	c.Database.Scan(&host, "SELECT host FROM placement, conversation WHERE thing = 'conversation/' || id AND name = $1", conversation)
	return host
}
