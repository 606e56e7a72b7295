package telemetry

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/arbor-store/arbor/store"
)

const backlogTimeout = 2 * time.Second

var (
	oldestTombstone = prometheus.NewDesc("arbor_oldest_tombstone_age_seconds", "How long the longest deletion has been going on.", nil, nil)
	historyBytes    = prometheus.NewDesc("arbor_history_bytes", "The size of the change log.", nil, nil)
)

// backlog reads its metrics from the database, with one statement a scrape. While the database is
// away they are absent, and the other metrics are still served.
type backlog struct{ store *store.Store }

func (backlog) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- oldestTombstone
	descriptions <- historyBytes
}

func (b backlog) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), backlogTimeout)
	defer cancel()
	if figures, err := b.store.Backlog(ctx); err == nil {
		metrics <- prometheus.MustNewConstMetric(oldestTombstone, prometheus.GaugeValue, figures.OldestTombstone.Seconds())
		metrics <- prometheus.MustNewConstMetric(historyBytes, prometheus.GaugeValue, float64(figures.HistoryBytes))
	}
}
