package graph

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

func TestOnlyLargeBodiesTakeSharedMemoryAndAllGiveItBack(t *testing.T) {
	t.Parallel()
	h := NewHandler(Config{})
	h.bodies = newGate(maxBodyBytes, 0)
	spaces := func(n int) io.Reader { return strings.NewReader(strings.Repeat(" ", n)) }
	receive := func(r io.Reader) (ticket, error) {
		_, held, err := h.receive(t.Context(), r, -1)
		return held, err
	}
	_, err := receive(spaces(maxBodyBytes + 1))
	require.Same(t, errBodyTooLarge, err)
	_, err = receive(io.MultiReader(spaces(1<<20), iotest.ErrReader(io.ErrUnexpectedEOF)))
	require.Same(t, errBodyCutShort, err)

	first, err := receive(spaces(1 << 20))
	require.NoError(t, err)
	require.EqualValues(t, 1<<20, first.places)
	_, err = receive(spaces(maxBodyBytes - 1<<20 + 1))
	require.Same(t, errOverloaded, err)
	_, err = receive(spaces(smallBodyBytes))
	require.NoError(t, err)

	first.release()
	_, err = receive(spaces(maxBodyBytes))
	require.NoError(t, err)
}

func TestStalledSenderHoldsOnlyWhatItHasSent(t *testing.T) {
	t.Parallel()
	h := NewHandler(Config{})
	h.bodies = newGate(maxBodyBytes, 0)
	stalled, sender := io.Pipe()
	ended := make(chan error)
	go func() {
		_, _, err := h.receive(t.Context(), stalled, maxBodyBytes)
		ended <- err
	}()
	// A write to a pipe returns once it has been read.
	_, err := sender.Write(make([]byte, 3*smallBodyBytes))
	require.NoError(t, err)

	_, _, err = h.receive(t.Context(), strings.NewReader(strings.Repeat(" ", 7<<20)), -1)
	require.NoError(t, err)

	sender.CloseWithError(io.ErrUnexpectedEOF)
	require.Same(t, errBodyCutShort, <-ended)
}
