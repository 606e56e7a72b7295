package wide

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/load"
)

var subscriptions = plain(`watch(filter: {under: $hub}, initial: true) { type resource { uid revision } }`)

func (v visit) timeGraphQL(ctx context.Context) error {
	if err := v.take(ctx, v.query, slices.Concat(reads(), v.shape.documents, writes())...); err != nil {
		return err
	}
	return v.take(ctx, v.catchUp, framed("until it has caught up: ", `subscription { ... }`, subscriptions...)...)
}

func (v visit) client(token string) arbor.Client {
	client := v.server.Client
	client.Token = token
	return client
}

func (v visit) query(_ context.Context, o operation, token string) (got outcome, _ error) {
	request := load.NewOperation(v.landmarks.quoted.Replace(o.text)).With(`{},"extensions":` + cmp.Or(o.extensions, `{}`))
	sent := time.Now()
	err := v.client(token).Send(request, func(answer []byte) error {
		got.millis, got.bytes = load.Millis(time.Since(sent)), len(answer)
		var parsed struct{ Errors []struct{ Message string } }
		err := json.Unmarshal(answer, &parsed)
		if len(parsed.Errors) > 0 {
			got.complaint = parsed.Errors[0].Message
		}
		return err
	})
	return got, err
}

func (v visit) catchUp(ctx context.Context, o operation, token string) (outcome, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	millis, err := load.Time(func() error {
		_, err := v.client(token).Subscribe(ctx, v.landmarks.quoted.Replace(o.text))
		return err
	})
	return outcome{millis: millis}, err
}
