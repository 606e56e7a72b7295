// Package choice has the flags that choose how much of a benchmark to run.
package choice

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Parse takes flags and nothing else.
func Parse(flags *flag.FlagSet, args []string) error {
	if err := flags.Parse(args); err != nil || flags.NArg() == 0 {
		return err
	}
	return fmt.Errorf("%q is not a flag", flags.Arg(0))
}

// Flag declares a flag that narrows a list by name, and keeps its order.
func Flag[T any](flags *flag.FlagSet, chosen *[]T, name string, all []T, nameOf func(T) string) {
	*chosen = all
	var known []string
	for _, item := range all {
		known = append(known, nameOf(item))
	}
	flags.Func(name, "some of "+strings.Join(known, ","), func(value string) error {
		names := strings.Split(value, ",")
		for _, name := range names {
			if !slices.Contains(known, name) {
				return fmt.Errorf("%q is not one of %v", name, known)
			}
		}
		*chosen = slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !slices.Contains(names, nameOf(item)) })
		return nil
	})
}

// Scale is a share of the full size.
type Scale float64

// ScaleUsage describes a Scale flag.
const ScaleUsage = "the `share` of the full size to run, up to 1"

// Of scales n, to no less than least.
func (s Scale) Of(n, least int) int { return max(least, int(float64(n)*float64(s))) }

func (s *Scale) String() string { return fmt.Sprint(float64(*s)) }

func (s *Scale) Set(text string) error {
	value, err := strconv.ParseFloat(text, 64)
	if *s = Scale(value); err == nil && value > 0 && value <= 1 {
		return nil
	}
	return errors.New("give a number above 0 and at most 1")
}
