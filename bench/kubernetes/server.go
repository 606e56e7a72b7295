// Package kubernetes installs and runs etcd, kube-apiserver and the garbage collector, on loopback alone.
package kubernetes

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/proc"
)

const (
	kubernetesVersion = "1.34"
	// These modules, in the working folder, pin etcd and controller-runtime apart from the benchmark's own dependencies.
	etcdModule, controllerModule = "kubernetes/etcd", "kubernetes/controller"
)

// Installation is Kubernetes, etcd and a controller in the cache.
type Installation struct{ apiServer, controllerManager, etcd, controller string }

// Install fetches and builds what the cache lacks.
func Install(ctx context.Context, cache string) (Installation, error) {
	bin, err := proc.InstallConda(ctx, cache, "kubernetes-server", kubernetesVersion)
	if err != nil {
		return Installation{}, err
	}
	etcd, err := proc.InstallFiles(ctx, cache, "etcd", os.DirFS(etcdModule), "go", "build", "-o", "etcd", "go.etcd.io/etcd/server/v3")
	if err != nil {
		return Installation{}, err
	}
	controller, err := proc.InstallFiles(ctx, cache, "controller", os.DirFS(controllerModule), "go", "build", "-o", "controller", ".")
	return Installation{
		filepath.Join(bin, "kube-apiserver"), filepath.Join(bin, "kube-controller-manager"), filepath.Join(etcd, "etcd"), filepath.Join(controller, "controller"),
	}, err
}

// Versions names what is installed.
func (in Installation) Versions(ctx context.Context) (string, error) {
	kubernetes, kubernetesErr := proc.Output(ctx, "", in.apiServer, "--version")
	etcd, etcdErr := proc.Output(ctx, "", in.etcd, "--version")
	etcd, _, _ = strings.Cut(etcd, "\n")
	return strings.TrimSpace(kubernetes) + ", " + strings.Replace(etcd, " Version:", "", 1), errors.Join(kubernetesErr, etcdErr)
}

// System is Kubernetes in the comparison.
type System struct {
	load.Endpoint
	storage                    load.Endpoint
	dir, controllerProgram     string
	etcd, apiServer, collector *proc.Process

	tree       fixture.Tree
	widgetUIDs []string
	versions   map[string][]version
}

// Start runs a control plane in an empty folder.
func (in Installation) Start(ctx context.Context, dir string) (*System, error) {
	s := &System{dir: dir, controllerProgram: in.controller, versions: map[string][]version{}}
	if err := s.start(ctx, in); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

func (s *System) start(ctx context.Context, in Installation) error {
	ports, portsErr := proc.FreePorts(3)
	certificate, err := load.NewCertificate(s.dir)
	if err := errors.Join(portsErr, err); err != nil {
		return err
	}
	etcdURL := "http://127.0.0.1:" + ports[0]
	s.Endpoint = load.NewEndpoint("https://127.0.0.1:"+ports[2], rand.Text(), certificate.Trust)
	if err := s.startEtcd(ctx, in.etcd, etcdURL, "http://127.0.0.1:"+ports[1]); err != nil {
		return err
	}
	if err := s.startAPIServer(ctx, in.apiServer, etcdURL, ports[2], certificate); err != nil {
		return err
	}
	// The collector looks for new kinds only every 30 s, so it starts after they exist.
	if err := s.define(ctx); err != nil {
		return err
	}
	return s.startCollector(in.controllerManager, certificate)
}

// run starts a program that is stopped by force, since its data is thrown away.
func (s *System) run(program string, args ...string) (*proc.Process, error) {
	return proc.Server{Program: program, Args: args, Dir: s.dir, StopSignal: syscall.SIGKILL}.Start()
}

func (s *System) startEtcd(ctx context.Context, program, url, peerURL string) (err error) {
	s.etcd, err = s.run(program, "--data-dir", filepath.Join(s.dir, "etcd"), "--log-level=error",
		"--listen-client-urls", url, "--advertise-client-urls", url,
		"--listen-peer-urls", peerURL, "--initial-advertise-peer-urls", peerURL, "--initial-cluster", "default="+peerURL)
	if err != nil {
		return err
	}
	s.storage = load.NewEndpoint(url, "none", nil)
	return s.etcd.AwaitReady(ctx, func() error { return s.storage.Send(load.Request{Path: "/readyz"}) })
}

func (s *System) startAPIServer(ctx context.Context, program, etcdURL, port string, c load.Certificate) (err error) {
	tokens := filepath.Join(s.dir, "tokens.csv")
	if err := os.WriteFile(tokens, []byte(s.Token+",bench,bench,system:masters\n"), 0o600); err != nil {
		return err
	}
	s.apiServer, err = s.run(program, "--etcd-servers", etcdURL,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port", port, "--endpoint-reconciler-type=none",
		"--tls-cert-file", c.CertFile, "--tls-private-key-file", c.KeyFile, "--token-auth-file", tokens, "--authorization-mode=AlwaysAllow",
		"--service-account-key-file", c.KeyFile, "--service-account-signing-key-file", c.KeyFile, "--service-account-issuer", s.URL,
		"--enable-priority-and-fairness=false", "--max-requests-inflight=0", "--max-mutating-requests-inflight=0", "--profiling=false")
	if err != nil {
		return err
	}
	return s.apiServer.AwaitReady(ctx, func() error { return s.Send(load.Request{Path: "/readyz"}) })
}

func (s *System) kubeconfig() string { return filepath.Join(s.dir, "kubeconfig") }

func (s *System) startCollector(program string, c load.Certificate) (err error) {
	config := fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "Config", "current-context": "bench",
		"clusters": [{"name": "bench", "cluster": {"server": %q, "certificate-authority": %q, "disable-compression": true}}],
		"users": [{"name": "bench", "user": {"token": %q}}],
		"contexts": [{"name": "bench", "context": {"cluster": "bench", "user": "bench"}}]}`, s.URL, c.CertFile, s.Token)
	if err := os.WriteFile(s.kubeconfig(), config, 0o600); err != nil {
		return err
	}
	s.collector, err = s.run(program, "--kubeconfig", s.kubeconfig(), "--controllers=garbagecollector", "--secure-port=0", "--leader-elect=false",
		"--kube-api-qps=10000", "--kube-api-burst=10000", "--concurrent-gc-syncs=32")
	return err
}

func (s *System) Stop() {
	s.collector.Stop()
	s.apiServer.Stop()
	s.etcd.Stop()
}

func (s *System) Processes() (server, database []int, err error) {
	return []int{s.apiServer.Pid, s.collector.Pid}, []int{s.etcd.Pid}, nil
}
