package nodes

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/time/rate"

	"holdfast/internal/domain"
	"holdfast/internal/nodes/link"
	"holdfast/internal/sleep"
)

const (
	maxConnections      = 512
	maxApplicationBytes = 8 << 10
	pairingsPerSecond   = 10
	pruneEvery          = 10 * time.Minute
)

// server answers on the nodes' port.
type server struct {
	*Service
	authority *authority
	pairings  *rate.Limiter
	// sessions is a set of *session.
	sessions sync.Map
	// serving is held for reading by each request, since closing an http.Server does not wait for WebSockets.
	serving sync.RWMutex
}

// Serve answers nodes on a listener, which it takes over, until stop is called.
func (s *Service) Serve(listener net.Listener) (stop func(), err error) {
	srv := &server{Service: s, pairings: rate.NewLimiter(pairingsPerSecond, pairingsPerSecond)}
	var secure *tls.Config
	if srv.authority, err = openAuthority(s.Home); err == nil {
		secure, err = srv.authority.serverConfig()
	}
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	mux := http.NewServeMux()
	mux.Handle("POST "+link.PairPath, srv.handler(srv.pair))
	mux.Handle("POST "+link.RenewPath, srv.handler(srv.renew))
	mux.Handle("GET "+link.ConnectPath, srv.handler(srv.connect))
	ctx, cancel := context.WithCancel(context.Background())
	web := &http.Server{
		Handler: mux, ReadTimeout: link.Heartbeat, WriteTimeout: link.Patience, MaxHeaderBytes: 8 << 10,
		BaseContext: func(net.Listener) context.Context { return ctx },
		// Anyone can fail a handshake, so that must not fill the log.
		ErrorLog: slog.NewLogLogger(s.Logger.Handler(), slog.LevelDebug),
	}
	var running sync.WaitGroup
	running.Go(func() {
		if err := web.Serve(tls.NewListener(netutil.LimitListener(listener, maxConnections), secure)); !errors.Is(err, http.ErrServerClosed) {
			s.Logger.Error("the nodes' port has closed", "error", err)
		}
	})
	running.Go(func() {
		srv.repeat(ctx, time.Second, "listen for news of nodes", func(ctx context.Context) error { return s.Store.WatchNodes(ctx, srv.nudge) })
	})
	running.Go(func() { srv.repeat(ctx, pruneEvery, "prune the nodes' calls", s.Store.PruneNodeCalls) })
	return func() {
		cancel()
		_ = web.Close() // Nothing is left to do about a failure.
		running.Wait()
		srv.serving.Lock()
	}, nil
}

func (s *server) repeat(ctx context.Context, pause time.Duration, what string, work func(context.Context) error) {
	for alive := true; alive; alive = sleep.For(ctx, pause) == nil {
		if err := work(ctx); err != nil && ctx.Err() == nil {
			s.Logger.Warn("could not "+what, "error", err)
		}
	}
}

// nudge has the sessions of a node, or with no id those of all, look at the database.
func (s *server) nudge(id string) {
	for key := range s.sessions.Range {
		if session := key.(*session); id == "" || session.node.ID == id {
			session.nudge()
		}
	}
}

// handler answers 403 only where trying again is of no use.
func (s *server) handler(handle func(http.ResponseWriter, *http.Request) error) http.Handler {
	statuses := map[domain.Code]int{domain.Invalid: http.StatusBadRequest, domain.Forbidden: http.StatusForbidden, domain.RateLimited: http.StatusTooManyRequests}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.serving.TryRLock() {
			http.Error(w, "The gateway is stopping.", http.StatusServiceUnavailable)
			return
		}
		defer s.serving.RUnlock()
		err := handle(w, r)
		if err == nil {
			return
		}
		status, known := statuses[domain.CodeOf(err)]
		if !known {
			status = http.StatusInternalServerError
			s.Logger.Warn("a node's request failed", "path", r.URL.Path, "error", err)
		}
		http.Error(w, domain.MessageOf(err), status)
	})
}

func readApplication(w http.ResponseWriter, r *http.Request) (secret []byte, request *x509.CertificateRequest, err error) {
	var application link.Application
	if err = json.NewDecoder(http.MaxBytesReader(w, r.Body, maxApplicationBytes)).Decode(&application); err == nil {
		request, err = x509.ParseCertificateRequest(application.Request)
	}
	if err != nil || request.PublicKeyAlgorithm != x509.Ed25519 || request.CheckSignature() != nil {
		return nil, nil, domain.Errorf(domain.Invalid, "Expected a request for a certificate, signed with its Ed25519 key.")
	}
	return application.Secret, request, nil
}

func (s *server) certificateEnd() time.Time {
	return time.Now().Add(s.Config().Nodes.CertificateLifetime.Std())
}

func (s *server) pair(w http.ResponseWriter, r *http.Request) error {
	if !s.pairings.Allow() {
		return domain.Errorf(domain.RateLimited, "Too many machines are trying to pair. Try again in a moment.")
	}
	secret, request, err := readApplication(w, r)
	if err != nil {
		return err
	}
	until := s.certificateEnd()
	node, err := s.Store.PairNode(r.Context(), domain.Hash(secret), domain.Hash(request.RawSubjectPublicKeyInfo), until)
	if err != nil {
		return err
	}
	s.Logger.Info("a node has paired", "node", node.Name, "address", r.RemoteAddr)
	return s.issue(w, node, request, until)
}

// renew leaves the old key valid until the new one connects, so a lost answer locks nobody out.
func (s *server) renew(w http.ResponseWriter, r *http.Request) error {
	node, err := s.admit(r)
	if err != nil {
		return err
	}
	_, request, err := readApplication(w, r)
	if err != nil {
		return err
	}
	if err := s.Store.SetNextNodeKey(r.Context(), node.ID, domain.Hash(request.RawSubjectPublicKeyInfo)); err != nil {
		return err
	}
	return s.issue(w, node, request, s.certificateEnd())
}

func (s *server) issue(w http.ResponseWriter, node domain.Node, request *x509.CertificateRequest, until time.Time) error {
	issued, err := s.authority.issue(node, request, until)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(issued)
}

// admit checks the certificate's end again, since a connection can outlast its handshake.
func (s *server) admit(r *http.Request) (domain.Node, error) {
	if len(r.TLS.VerifiedChains) == 0 || time.Now().After(r.TLS.PeerCertificates[0].NotAfter) {
		return domain.Node{}, domain.Errorf(domain.Forbidden, "This needs a current certificate from this gateway.")
	}
	certificate := r.TLS.PeerCertificates[0]
	return s.Store.AdmitNode(r.Context(), certificate.Subject.CommonName, domain.Hash(certificate.RawSubjectPublicKeyInfo), certificate.NotAfter)
}
