package docker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/client"

	"holdfast/activities/sandbox"
	"holdfast/activities/sandbox/wrapper"
	"holdfast/internal/domain"
)

// openAttempts bounds the wait for another process that is making or removing the same container.
const openAttempts = 100

var errNoShell = errors.New("a new container ended, or its shell did")

// Open implements sandbox.Sandbox.
func (s *Sandbox) Open(ctx context.Context, box sandbox.Box) (string, error) {
	engine, err := s.engine()
	if err != nil {
		return "", err
	}
	imageID, err := s.imageOf(ctx, engine, box)
	if err != nil {
		return "", explain(engine, err)
	}
	unlock, err := s.boxes.lock(ctx, s.boxKey(box))
	if err != nil {
		return "", err
	}
	defer unlock()

	var shellFailed bool
	for attempt := 1; ; attempt++ {
		at, err := s.open(ctx, engine, box, imageID)
		if err == nil {
			return at.String(), nil
		}
		raced := cerrdefs.IsConflict(err) || cerrdefs.IsNotFound(err)
		if errors.Is(err, errNoShell) {
			// A container that is stopped from outside, as by a restart of the engine, looks the same once.
			raced, shellFailed, err = !shellFailed, true, s.unfitImage(box, "sh")
		}
		if !raced || attempt == openAttempts {
			return "", explain(engine, err)
		}
		if err := wrapper.Pause(ctx); err != nil {
			return "", err
		}
	}
}

func (s *Sandbox) open(ctx context.Context, engine *client.Client, box sandbox.Box, imageID string) (wrapper.Place, error) {
	name := s.containerName(box, imageID)
	found, err := engine.ContainerInspect(ctx, name)
	switch {
	case cerrdefs.IsNotFound(err):
	case err != nil:
		return wrapper.Place{}, fmt.Errorf("look up a container: %w", err)
	case found.State.Paused:
		return wrapper.Place{}, domain.Errorf(domain.Unavailable, "The sandbox is paused. Run `docker unpause %s`.", name)
	case found.State.Running:
		return s.locate(ctx, box, found, nil)
	case found.State.Status == container.StateCreated:
		return s.start(ctx, engine, box, found.ID, wrapper.Shields(box))
	default:
		if err := s.client.Boxes.Remove(ctx, found.ID); err != nil {
			return wrapper.Place{}, err
		}
	}

	s.removeSuperseded(ctx, engine, box, name)
	info, err := engine.Info(ctx)
	if err != nil {
		return wrapper.Place{}, fmt.Errorf("ask Docker about itself: %w", err)
	}
	markers, err := s.markerMounts()
	if err != nil {
		return wrapper.Place{}, err
	}
	shields := wrapper.Shields(box)
	mounts, err := s.onEngineHost(ctx, engine, slices.Concat(box.Mounts, shields, markers))
	if err != nil {
		return wrapper.Place{}, err
	}
	config, host := s.containerConfig(box, mounts, imageID, info)
	created, err := engine.ContainerCreate(ctx, config, host, nil, nil, name)
	if cerrdefs.IsInvalidArgument(err) {
		return wrapper.Place{}, sandbox.UnseenMountError{Cause: domain.Errorf(domain.Unavailable, "Docker refused to create the sandbox (%v). Check that every mounted path exists on Docker's machine. %s", err, hostHomeAdvice)}
	}
	if err != nil {
		return wrapper.Place{}, fmt.Errorf("create a container: %w", err)
	}
	for _, warning := range created.Warnings {
		s.log.Warn("Docker warns about a sandbox", "warning", warning)
	}
	return s.start(ctx, engine, box, created.ID, shields)
}

func (s *Sandbox) start(ctx context.Context, engine *client.Client, box sandbox.Box, id string, shields []sandbox.Mount) (wrapper.Place, error) {
	if err := engine.ContainerStart(ctx, id, container.StartOptions{}); err != nil {
		if cerrdefs.IsInvalidArgument(err) || cerrdefs.IsInternal(err) {
			return wrapper.Place{}, s.discard(ctx, id, domain.Errorf(domain.Unavailable, "Docker could not start the sandbox (%v). Check that `docker run --rm --init %s sh -c true` works.", err, s.imageName(box)))
		}
		return wrapper.Place{}, fmt.Errorf("start a container: %w", err)
	}
	found, err := engine.ContainerInspect(ctx, id)
	if err != nil {
		return wrapper.Place{}, fmt.Errorf("look up a container: %w", err)
	}
	at, err := s.locate(ctx, box, found, shields)
	if err != nil && domain.CodeOf(err) == domain.Internal && (errors.Is(err, wrapper.ErrNoVerdict) || s.client.Boxes.Gone(ctx, id)) {
		return wrapper.Place{}, s.discard(ctx, id, errNoShell)
	}
	return at, err
}

// locate names a running container's place.
func (s *Sandbox) locate(ctx context.Context, box sandbox.Box, found container.InspectResponse, shields []sandbox.Mount) (wrapper.Place, error) {
	if at, ok := s.client.Known(found.ID, found.State.StartedAt); ok {
		return at, nil
	}
	marker, removeMarker, err := s.placeMarker()
	if err != nil {
		return wrapper.Place{}, err
	}
	defer removeMarker()
	at, err := s.client.Probe(ctx, found.ID, wrapper.Probe{Started: found.State.StartedAt, Marker: marker, Shields: shields})
	lacks, unfit := errors.AsType[wrapper.LacksError](err)
	switch {
	case unfit:
		return at, s.discard(ctx, found.ID, s.unfitImage(box, lacks.Tool))
	case errors.Is(err, wrapper.ErrUnmarked):
		return at, s.discard(ctx, found.ID, sandbox.UnseenMountError{Cause: domain.Errorf(domain.Unavailable, "Docker mounted a folder that is not the home %s, so commands would not see its files. %s", s.options.Dir, hostHomeAdvice)})
	case err != nil && len(shields) > 0:
		return at, s.discard(context.WithoutCancel(ctx), found.ID, err)
	}
	return at, err
}

// discard removes a container that cannot work, and returns why it cannot.
func (s *Sandbox) discard(ctx context.Context, id string, cause error) error {
	if err := s.client.Boxes.Remove(ctx, id); err != nil {
		s.log.Warn("could not remove an unusable sandbox", "error", err)
	}
	return cause
}

func (s *Sandbox) unfitImage(box sandbox.Box, tool string) error {
	return domain.Errorf(domain.Unavailable, "The image %q has no working %s. Use an image with sh, dd, mkfifo, sleep and tail, such as alpine or busybox.", s.imageName(box), tool)
}
