package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"holdfast/internal/config"
	"holdfast/internal/domain"
)

const (
	maxMessageBytes = 16 << 20
	maxPages        = 50
	// handshakeVersion is tried first, because some older servers hang or exit on the newer handshake.
	handshakeVersion = "2025-11-25"
)

var (
	errTimeout = errors.New("timeout")
	errStopped = domain.Errorf(domain.Unavailable, "it stopped")

	// validName keeps server__tool readable in one way only.
	validName = regexp.MustCompile(`^[A-Za-z0-9-]+(_[A-Za-z0-9-]+)*$`)
	// transportCodes are those with which the library reports its own failures.
	transportCodes = []int64{-32003, -32004, -32005}
)

// session is one connection to a server.
type session struct {
	*mcp.ClientSession
	// process is nil over HTTP.
	process     *process
	environment []string
	// ended is closed when the connection is lost, and dropped when we give it up.
	ended, dropped chan struct{}
}

func checkName(name string) error {
	if len(name) > 32 || !validName.MatchString(name) {
		return domain.Errorf(domain.Invalid, "an MCP server's name has up to 32 letters, digits, - and single _ between those")
	}
	return nil
}

func (h *Hub) dial(ctx context.Context, entry config.MCPServer, onChange func()) (*session, error) {
	if err := checkName(entry.Name); err != nil {
		return nil, err
	}
	live, err := h.open(ctx, entry, handshakeVersion, onChange)
	if answerIn(err) != nil {
		// It may speak only the newest protocol.
		if newer, second := h.open(ctx, entry, "", onChange); second == nil {
			return newer, nil
		}
	}
	return live, err
}

func (h *Hub) open(ctx context.Context, entry config.MCPServer, version string, onChange func()) (*session, error) {
	variables, err := environment(entry)
	if err != nil {
		return nil, err
	}
	live := &session{environment: variables, ended: make(chan struct{}), dropped: make(chan struct{})}
	// The config's secrets are learnt only now and then, and the server may repeat one at once.
	h.options.Scrubber.Add((&config.Config{MCPServers: config.MCPServers{entry}}).SecretValues()...)
	var transport mcp.Transport
	if entry.URL != "" {
		transport = h.remote(entry)
	} else if live.process, err = launch(entry, string(h.options.ConfigFile.Home), variables); err != nil {
		return nil, err
	} else {
		transport = live.process.transport()
	}
	// With no capabilities, a server can ask for neither our model, our folders nor the user.
	peer := mcp.NewClient(&mcp.Implementation{Name: "holdfast", Version: h.options.Version}, &mcp.ClientOptions{
		Capabilities: &mcp.ClientCapabilities{}, MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { onChange() },
	})
	live.ClientSession, err = within(ctx, entry, func(ctx context.Context) (*mcp.ClientSession, error) {
		return peer.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	})
	if err != nil {
		live.close()
		return nil, live.explain(err)
	}
	go func() {
		_ = live.Wait() // explain has the cause.
		close(live.ended)
	}()
	return live, nil
}

func (s *session) close() {
	if s.process != nil {
		s.process.stop()
	}
	if s.ClientSession != nil {
		// Closing waits for open calls, which have their own limits.
		go func() { _ = s.Close() }()
		select {
		case <-s.ended:
		case <-time.After(exitWithin):
		}
	}
}

func (s *session) list(ctx context.Context, entry config.MCPServer) ([]*mcp.Tool, error) {
	return within(ctx, entry, func(ctx context.Context) (all []*mcp.Tool, _ error) {
		cursor := ""
		for range maxPages {
			page, err := s.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
			if answer := answerIn(err); answer != nil && answer.Code == jsonrpc.CodeMethodNotFound {
				return nil, nil
			}
			if err != nil {
				return nil, err
			}
			if all, cursor = append(all, page.Tools...), page.NextCursor; cursor == "" {
				return slices.DeleteFunc(all, func(tool *mcp.Tool) bool { return tool == nil }), nil
			}
		}
		return nil, domain.Errorf(domain.TooLarge, "its list of tools has more than %d pages", maxPages)
	})
}

func (s *session) answersPing(ctx context.Context) bool {
	_, err := within(ctx, config.MCPServer{Timeout: config.Duration(pingWithin)}, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, s.Ping(ctx, nil)
	})
	return err == nil || answerIn(err) != nil
}

// within returns in time even if work is stuck writing to a server that no longer reads. Stopping that server ends the work.
func within[T any](ctx context.Context, entry config.MCPServer, work func(context.Context) (T, error)) (none T, _ error) {
	timed, cancel := context.WithTimeoutCause(ctx, entry.Timeout.Std(), timeoutError(entry))
	defer cancel()
	type outcome struct {
		value T
		err   error
	}
	finished := make(chan outcome, 1)
	go func() {
		// The library trusts the shape of what a server sends.
		defer func() {
			if cause := recover(); cause != nil {
				finished <- outcome{err: fmt.Errorf("its answer is malformed: %v", cause)}
			}
		}()
		value, err := work(timed)
		finished <- outcome{value, err}
	}()
	select {
	case got := <-finished:
		if got.err == nil || timed.Err() == nil {
			return got.value, got.err
		}
	case <-timed.Done():
	}
	return none, context.Cause(timed)
}

// marked is an error that also matches a sentinel, without adding to its words.
type marked struct {
	error
	as error
}

func (m marked) Unwrap() []error { return []error{m.error, m.as} }

func timeoutError(entry config.MCPServer) error {
	return marked{domain.Errorf(domain.Unavailable, "it gave no answer within %s", entry.Timeout), errTimeout}
}

// answerIn returns the error that the server itself sent, if it did.
func answerIn(err error) *jsonrpc.Error {
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && !slices.Contains(transportCodes, answer.Code) {
		return answer
	}
	return nil
}

// explain puts our own words for a failure first, and the server's after them.
func (s *session) explain(err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	if refusal, ok := errors.AsType[refusal](err); ok {
		return refusal.error
	}
	if domain.CodeOf(err) == domain.Internal {
		cause := "the connection to it failed"
		if answerIn(err) != nil {
			cause = "it answered with an error"
		} else if s.process != nil {
			cause = s.process.ending()
		}
		err = fmt.Errorf("%w (%w)", domain.Errorf(domain.Unavailable, "%s", cause), err)
	}
	if s.process != nil && s.process.said() != "" {
		return fmt.Errorf("%w. Its last output: %s", err, s.process.said())
	}
	return err
}
