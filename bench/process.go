package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"syscall"
	"time"
)

// process is a server that the benchmark started.
type process struct{ *exec.Cmd }

// start runs a program with its output in a file.
func start(logPath, program string, args ...string) (process, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return process{}, err
	}
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = log, log
	return process{cmd}, errors.Join(cmd.Start(), log.Close())
}

func (p process) stop() {
	_ = p.Process.Signal(syscall.SIGTERM)
	_ = p.Wait()
}

var residentPattern = regexp.MustCompile(`VmRSS:\s*(\d+) kB`)

func (p process) residentBytes() (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	if err != nil {
		return 0, err
	}
	kilobytes, err := strconv.ParseInt(string(residentPattern.FindSubmatch(status)[1]), 10, 64)
	return kilobytes << 10, err
}

// await retries until try succeeds, for up to five minutes.
func await(ctx context.Context, interval time.Duration, try func() error) error {
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(interval) {
		if err := try(); err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}
