package proc

import (
	"errors"
	"io/fs"
	"syscall"

	"github.com/prometheus/procfs"
)

// Family returns a process and its children.
func Family(pid int) ([]int, error) {
	all, err := procfs.AllProcs()
	family := []int{pid}
	for _, p := range all {
		if stat, err := p.Stat(); err == nil && stat.PPID == pid {
			family = append(family, p.PID)
		}
	}
	return family, err
}

// Megabytes returns the processes' resident memory, with each shared page divided among those that share it.
func Megabytes(pids ...int) (float64, error) {
	return sum(pids, func(p procfs.Proc) (float64, error) {
		memory, err := p.ProcSMapsRollup()
		return float64(memory.Pss) / 1e6, err
	})
}

// PeakMegabytes returns the most memory that a process has had resident.
func PeakMegabytes(pid int) (float64, error) {
	return sum([]int{pid}, func(p procfs.Proc) (float64, error) {
		status, err := p.NewStatus()
		return float64(status.VmHWM) / 1e6, err
	})
}

// CPUSeconds returns the time that the processes have run for, with that of their children that have ended.
func CPUSeconds(pids ...int) (float64, error) {
	return sum(pids, func(p procfs.Proc) (float64, error) {
		stat, err := p.Stat()
		stat.UTime, stat.STime = stat.UTime+uint(stat.CUTime), stat.STime+uint(stat.CSTime)
		return stat.CPUTime(), err
	})
}

// sum needs the first process to be running. The others may have ended since they were listed.
func sum(pids []int, measure func(procfs.Proc) (float64, error)) (total float64, err error) {
	for i, pid := range pids {
		var value float64
		p, err := procfs.NewProc(pid)
		if err == nil {
			value, err = measure(p)
		}
		if ended := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH); err != nil && (i == 0 || !ended) {
			return 0, err
		}
		total += value
	}
	return total, nil
}
