package config

import (
	"strings"
	"time"

	"holdfast/internal/strictyaml"
)

// maxQuestionWait keeps the history of a turn that waits within Temporal's limit.
const maxQuestionWait = Duration(30 * day)

// Agents routes work to the agents in the home's agents/, and bounds what they delegate.
type Agents struct {
	// Routes are tried in order, and the first that matches picks the agent.
	Routes []Route `yaml:"routes"`
	// MaxDepth is how many levels of delegation may lie below a turn; 0 turns delegation off.
	MaxDepth int `yaml:"max_depth"`
	// MaxChildren bounds the tasks that one run delegates, and MaxTree those of a turn and all below it.
	MaxChildren int `yaml:"max_children"`
	MaxTree     int `yaml:"max_tree"`
	// TaskTimeout is how long a delegated run may go on. It starts afresh after each wait for a person.
	TaskTimeout Duration `yaml:"task_timeout"`
	// QuestionWait is how long a question to the user stays open.
	QuestionWait Duration `yaml:"question_wait"`
}

// SetDefaults implements strictyaml.Defaulter.
func (a *Agents) SetDefaults() {
	*a = Agents{MaxDepth: 3, MaxChildren: 32, MaxTree: 100, TaskTimeout: Duration(30 * time.Minute), QuestionWait: Duration(7 * day)}
}

func (a *Agents) check(c checker) {
	c.between("max_depth", a.MaxDepth, 0, 8)
	c.between("max_children", a.MaxChildren, 1, 100)
	c.between("max_tree", a.MaxTree, 1, 1000)
	c.positive("task_timeout", a.TaskTimeout)
	if a.QuestionWait <= 0 || a.QuestionWait > maxQuestionWait {
		c.fail("question_wait", "expected a time above zero and up to %s", maxQuestionWait)
	}
	for i, route := range a.Routes {
		key := strictyaml.Index("routes", i)
		c.required(strictyaml.Join(key, "agent"), route.Agent)
		if route.Job != "" && route.Webhook != "" {
			c.fail(strictyaml.Join(key, "webhook"), "cannot be set together with job, since no run is both; write two routes")
		}
	}
}

// Route sends to an agent the runs that match every other key that is set.
type Route struct {
	Agent string `yaml:"agent"`
	User  string `yaml:"user"`
	// Channel is a chat service or another way in, such as telegram or rest.
	Channel string `yaml:"channel"`
	// Job is a job's id, and Webhook the name of a source.
	Job     string `yaml:"job"`
	Webhook string `yaml:"webhook"`
}

func (r *Route) check(c checker) {
	for key, value := range map[string]*string{"agent": &r.Agent, "user": &r.User, "channel": &r.Channel, "job": &r.Job, "webhook": &r.Webhook} {
		c.word(key, value)
		*value = strings.ToLower(*value)
	}
}
