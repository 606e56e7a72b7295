package resource_test

import (
	"errors"
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/arbor-store/arbor/resource"
)

func TestEachCodeHasItsStatusAndSurvivesWrapping(t *testing.T) {
	for code, status := range map[resource.Code]int{
		"INVALID": 400, "UNAUTHENTICATED": 401, "FORBIDDEN": 403, "NOT_FOUND": 404, "ALREADY_EXISTS": 409, "CONFLICT": 409,
		"TERMINATING": 409, "IN_USE": 409, "CURSOR_EXPIRED": 410, "TOO_LARGE": 413, "INTERNAL": 500, "UNAVAILABLE": 503,
	} {
		err := fmt.Errorf("wrapped: %w", resource.Errorf(code, "cause"))
		require.Equal(t, status, resource.CodeOf(err).Status())
		require.ErrorIs(t, err, code)
		require.NotErrorIs(t, err, resource.Code("OTHER"))
	}
	require.Equal(t, resource.Internal, resource.CodeOf(errors.New("plain")))
}

func TestViolationsAreBounded(t *testing.T) {
	var v resource.Violations
	require.NoError(t, v.Err())
	for i := range 500 {
		v.Add("/"+strconv.Itoa(i), "bad")
	}
	require.EqualError(t, v.Err(), "/0: bad; /1: bad; /2: bad; and 97 more")
}

func TestActorNeedsASubjectAndARole(t *testing.T) {
	require.NoError(t, resource.Operator("ops@example.com").Validate())
	for _, actor := range []resource.Actor{resource.Operator(""), resource.Operator("a\x00"), resource.Controller("operator:ops"), {Subject: "a"}} {
		require.ErrorIs(t, actor.Validate(), resource.Unauthenticated)
	}
}
