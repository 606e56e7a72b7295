// Package proc starts, weighs and stops the servers under measurement. It needs Linux.
package proc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// Server says how to run a program.
type Server struct {
	Program string
	Args    []string
	// Env is added to PATH and HOME. Nothing else is inherited, so that no proxy or setting comes along.
	Env []string
	// Dir takes the log.
	Dir string
	// StopSignal is also sent if the benchmark dies.
	StopSignal syscall.Signal
	Account    *syscall.Credential
}

// Process is a server that the benchmark started.
type Process struct {
	Pid int

	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
}

// Start runs the server in a process group of its own, so that Ctrl-C leaves the order of stopping to the caller.
func (s Server) Start() (*Process, error) {
	log, err := os.CreateTemp(s.Dir, filepath.Base(s.Program)+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close() //nolint:errcheck // Only the server writes to it.
	cmd := exec.Command(s.Program, s.Args...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME")}, s.Env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: s.StopSignal, Credential: s.Account}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{Pid: cmd.Process.Pid, cmd: cmd, logPath: log.Name(), exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

// Stop ends the process, by force after a minute, and waits for that. A nil process has nothing to stop.
func (p *Process) Stop() {
	if p == nil {
		return
	}
	_ = p.cmd.Process.Signal(p.cmd.SysProcAttr.Pdeathsig)
	defer time.AfterFunc(time.Minute, func() { _ = p.cmd.Process.Kill() }).Stop()
	<-p.exited
	_ = os.Remove(p.logPath)
}

// AwaitReady retries until ready succeeds. If it never does, the error has the end of the log.
func (p *Process) AwaitReady(ctx context.Context, ready func() error) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	go func() {
		select {
		case <-p.exited:
			cancel()
		case <-ctx.Done():
		}
	}()
	if err := Await(ctx, 50*time.Millisecond, ready); err != nil {
		return p.Explain(fmt.Errorf("%s did not become ready: %w", p.cmd.Path, err))
	}
	return nil
}

// Explain adds the end of the log to an error, unless that is nil.
func (p *Process) Explain(err error) error {
	if err == nil {
		return nil
	}
	log, _ := os.ReadFile(p.logPath)
	return fmt.Errorf("%w\n%s", err, log[max(0, len(log)-2000):])
}

// Await retries until try succeeds, for up to five minutes.
func Await(ctx context.Context, interval time.Duration, try func() error) error {
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(interval) {
		if err := try(); err == nil {
			return nil
		} else if ctx.Err() != nil || time.Now().After(deadline) {
			return errors.Join(ctx.Err(), err)
		}
	}
}

// Output runs a tool in a folder to its end, and returns what it printed.
func Output(ctx context.Context, dir, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return string(output), nil
}

// FreePorts returns distinct ports that are free on 127.0.0.1.
func FreePorts(n int) ([]string, error) {
	ports := make([]string, n)
	for i := range ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() //nolint:errcheck // It only reserved the port.
		ports[i] = fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}

// InScratch gives use an empty folder, and removes it afterwards.
func InScratch(use func(dir string) error) error {
	dir, err := os.MkdirTemp("", "arbor-bench-")
	if err != nil {
		return err
	}
	return errors.Join(use(dir), os.RemoveAll(dir))
}
