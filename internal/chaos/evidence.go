package chaos

import (
	"time"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

// Evidence is all that the checker sees. None of it comes from Holdfast's database, Temporal or a log.
type Evidence struct {
	Turns []Turn
	// Faults counts those that struck, by kind.
	Faults Tally
	// Told is what each turn's client heard, in the order of Turns.
	Told      []Told
	Decisions []Decision
	// Effects were left at the world's server or in the ledger.
	Effects    []Effect
	Deliveries []Delivery
	// Runs, ActiveJobs and Undelivered are the API's lists at the end. The last has the pending and the dead.
	Runs        []client.Run
	ActiveJobs  []client.Job
	Undelivered []client.Delivery
	// Journal is the output of `holdfast journal verify`.
	Journal domain.JournalReport
	// ServerErrors are the answers with status 500.
	ServerErrors []string
}

// Told is what one client heard.
type Told struct {
	Acknowledged bool
	// Forgotten says that a request which had been acknowledged was later taken for a new one.
	Forgotten bool
	// Run is empty for a job that has not fired, and over the WebSocket, where a run goes by its key.
	Run    domain.RunID
	Stream Stream
	// Trouble is why the client gave up, if it did.
	Trouble string
}

// Stream is what a client saw of a run, over however many connections.
type Stream struct {
	Steps []int
	// Text is the last reply as it was put together on screen.
	Text  string
	Ended bool
}

// Decision is an answer to the approval that showed Token.
type Decision struct {
	Token    string
	Approved bool
	SentAt   time.Time
	// Refusal is set if Holdfast would not take it.
	Refusal string
}

// Effect is one thing done. Its Token names the turn and the model answer that asked for it. Commands have no time.
type Effect struct {
	Token string
	At    time.Time
}

// Delivery is a job's or webhook's result as it arrived. The same ID may arrive again.
type Delivery struct {
	ID    string
	Run   domain.RunID
	Reply string
}
