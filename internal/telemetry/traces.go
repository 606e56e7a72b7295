package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	sdkresource "go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/arbor-store/arbor/internal/program"
)

const (
	flushTimeout = 5 * time.Second
	// maxAttributeLength bounds what a caller's headers can cost while spans wait to be sent.
	maxAttributeLength = 512
)

// Traces exports spans. The nil Traces, for a process that has not asked for any, does nothing.
type Traces struct{ provider *sdktrace.TracerProvider }

// NewTraces returns nil unless the standard OTEL_* variables ask for traces. It speaks OTLP over HTTP.
func NewTraces(ctx context.Context, service string, log *slog.Logger) (*Traces, error) {
	setting := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	exporter := os.Getenv("OTEL_TRACES_EXPORTER")
	switch {
	case strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true"), exporter == "none", exporter == "" && setting("ENDPOINT") == "":
		return nil, nil
	case cmp.Or(exporter, "otlp") != "otlp", cmp.Or(setting("PROTOCOL"), "http/protobuf") != "http/protobuf":
		// A platform often sets these for every program, so they are no reason not to start.
		log.WarnContext(ctx, "traces are off: only OTEL_TRACES_EXPORTER=otlp with OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf is supported")
		return nil, nil
	}
	otlp, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, fmt.Errorf("set up traces: %w", err)
	}
	identity, err := sdkresource.New(ctx,
		sdkresource.WithAttributes(attribute.String("service.name", service), attribute.String("service.version", program.Version())), sdkresource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("set up traces: %w", err)
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("cannot export traces", slog.Any("error", err)) }))
	limits := sdktrace.NewSpanLimits()
	if limits.AttributeValueLengthLimit < 0 {
		limits.AttributeValueLengthLimit = maxAttributeLength
	}
	return &Traces{sdktrace.NewTracerProvider(sdktrace.WithBatcher(otlp), sdktrace.WithResource(identity), sdktrace.WithRawSpanLimits(limits))}, nil
}

// Close sends the spans that are still in memory.
func (t *Traces) Close() {
	if t == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	if err := t.provider.Shutdown(ctx); err != nil {
		otel.Handle(err)
	}
}

// Handler gives each request a span, within the caller's trace if it names one.
func (t *Traces) Handler(next http.Handler) http.Handler {
	if t == nil {
		return next
	}
	return otelhttp.NewHandler(next, "graphql", otelhttp.WithTracerProvider(t.provider), otelhttp.WithPropagators(propagation.TraceContext{}))
}

// Database returns the tracer for store.Options.
func (t *Traces) Database() pgx.QueryTracer {
	if t == nil {
		return nil
	}
	return roundTrips{t.provider.Tracer("github.com/arbor-store/arbor/store")}
}

// roundTrips gives a span to each round trip that a traced request makes. Parameters are never recorded.
type roundTrips struct{ tracer trace.Tracer }

func (r roundTrips) start(ctx context.Context, statements int) context.Context {
	if !trace.SpanFromContext(ctx).IsRecording() {
		return ctx
	}
	ctx, _ = r.tracer.Start(ctx, "postgresql", trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(attribute.String("db.system.name", "postgresql"), attribute.Int("db.operation.batch.size", statements)))
	return ctx
}

func endRoundTrip(ctx context.Context, err error) {
	span := trace.SpanFromContext(ctx)
	if err != nil {
		span.SetStatus(codes.Error, "")
	}
	span.End()
}

func (r roundTrips) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	return r.start(ctx, 1)
}

func (roundTrips) TraceQueryEnd(ctx context.Context, _ *pgx.Conn, data pgx.TraceQueryEndData) {
	endRoundTrip(ctx, data.Err)
}

func (r roundTrips) TraceBatchStart(ctx context.Context, _ *pgx.Conn, data pgx.TraceBatchStartData) context.Context {
	return r.start(ctx, data.Batch.Len())
}

func (roundTrips) TraceBatchQuery(context.Context, *pgx.Conn, pgx.TraceBatchQueryData) {}

func (roundTrips) TraceBatchEnd(ctx context.Context, _ *pgx.Conn, data pgx.TraceBatchEndData) {
	endRoundTrip(ctx, data.Err)
}
