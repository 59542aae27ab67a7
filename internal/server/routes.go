package server

import (
	"bytes"
	"context"
	"crypto/subtle"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/goccy/go-json"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/dacewdm/dacewdm/plan"
)

//go:embed openapi.yaml
var openAPI []byte

// failure is an error with its status.
type failure struct {
	status int
	error
}

func failf(status int, format string, args ...any) error {
	return failure{status, fmt.Errorf(format, args...)}
}

// endpoint returns what to answer as JSON, or nil if it has answered.
type endpoint func(w http.ResponseWriter, r *http.Request) (any, error)

// routes answers until ctx ends that the server is ready.
func (s *Server) routes(ctx context.Context) http.Handler {
	mux, exporter := http.NewServeMux(), promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{})
	for route, e := range map[string]endpoint{
		"POST /v1/predict":       s.guarded(s.computing(one(s.predict))),
		"POST /v1/predict/batch": s.guarded(s.computing(many("predictions", s.predict))),
		"POST /v1/embed":         s.guarded(s.computing(one(s.embed))),
		"POST /v1/embed/batch":   s.guarded(s.computing(many("embeddings", s.embed))),
		"GET /v1/model":          s.guarded(func(http.ResponseWriter, *http.Request) (any, error) { return s.model.Load().Describe(), nil }),
		"GET /metrics": s.guarded(func(w http.ResponseWriter, r *http.Request) (any, error) {
			exporter.ServeHTTP(w, r)
			return nil, nil
		}),
		"GET /openapi.yaml": func(w http.ResponseWriter, _ *http.Request) (any, error) {
			w.Header().Set("Content-Type", "application/yaml")
			_, _ = w.Write(openAPI) // the client has gone
			return nil, nil
		},
		"GET /healthz": func(http.ResponseWriter, *http.Request) (any, error) { return map[string]string{"status": "ok"}, nil },
		"GET /readyz": func(http.ResponseWriter, *http.Request) (any, error) {
			if ctx.Err() != nil {
				return nil, failf(http.StatusServiceUnavailable, "the server is draining")
			}
			return map[string]string{"status": "ready"}, nil
		},
	} {
		mux.Handle(route, s.answering(route, e))
	}
	return mux
}

// answering logs no error's text, which may quote the body.
func (s *Server) answering(route string, e endpoint) http.HandlerFunc {
	seconds := s.metrics.seconds.WithLabelValues(route)
	return func(w http.ResponseWriter, r *http.Request) {
		start, status, level := time.Now(), http.StatusOK, slog.LevelInfo
		answer, err := e(w, r)
		if err != nil {
			status, level, answer = statusOf(err), slog.LevelWarn, map[string]string{"error": err.Error()}
		}
		if answer != nil {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(answer) // the client has gone
		}
		took := time.Since(start).Seconds()
		seconds.Observe(took)
		if s.metrics.requests.WithLabelValues(route, strconv.Itoa(status)).Inc(); err != nil || s.LogRequests {
			s.Log.Log(r.Context(), level, "request", "route", route, "status", status, "seconds", took, "client", r.RemoteAddr)
		}
	}
}

func statusOf(err error) int {
	if f, known := errors.AsType[failure](err); known {
		return f.status
	}
	if errors.Is(err, plan.ErrTooLarge) {
		return http.StatusRequestEntityTooLarge
	}
	return http.StatusBadRequest
}

// guarded wants the token. Without one it wants a loopback name, which a web page that rebinds its own to this machine cannot send.
func (s *Server) guarded(e endpoint) endpoint {
	return func(w http.ResponseWriter, r *http.Request) (any, error) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		switch {
		case s.Token == "" && !isLoopback((&url.URL{Host: r.Host}).Hostname()):
			return nil, failf(http.StatusForbidden, "without a token, the Host must be localhost or a loopback address")
		case s.Token != "" && (!strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(token), []byte(s.Token)) != 1):
			w.Header().Set("WWW-Authenticate", "Bearer")
			return nil, failf(http.StatusUnauthorized, "the request needs the header Authorization: Bearer TOKEN")
		default:
			return e(w, r)
		}
	}
}

// computing reads the whole body before it takes a turn, so that a slow client holds up no other.
func (s *Server) computing(work func(body []byte, options url.Values) (any, error)) endpoint {
	tooLarge := failf(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d bytes", s.BodyBytes)
	return func(w http.ResponseWriter, r *http.Request) (any, error) {
		if r.ContentLength > s.BodyBytes {
			return nil, tooLarge
		}
		body := bodies.Get().(*bytes.Buffer)
		defer recycle(body)
		_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, s.BodyBytes))
		switch {
		case errors.As(err, new(*http.MaxBytesError)):
			return nil, tooLarge
		case errors.Is(err, os.ErrDeadlineExceeded):
			return nil, failf(http.StatusRequestTimeout, "the request took more than %s to arrive", s.Timeout)
		case err != nil:
			return nil, fmt.Errorf("cannot read the body: %w", err)
		}
		if !s.takeTurn() {
			return nil, failf(http.StatusServiceUnavailable, "the server is too busy")
		}
		defer func() { <-s.turns }()
		return work(body.Bytes(), r.URL.Query())
	}
}

var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func recycle(body *bytes.Buffer) {
	if body.Reset(); body.Cap() <= 1<<18 {
		bodies.Put(body)
	}
}

func (s *Server) takeTurn() bool {
	select {
	case s.turns <- struct{}{}: // without the cost of a timer
		return true
	default:
	}
	select {
	case s.turns <- struct{}{}:
		return true
	case <-time.After(s.Timeout / 2):
		return false
	}
}
