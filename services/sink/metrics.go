package sink

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

var (
	freshness = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "sluice_export_freshness_seconds",
		Help:    "Time from the source's commit of a batch's newest change until the store had the batch.",
		Buckets: []float64{.01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15, 60, 120, 300, 900, 3600},
	}, []string{"export"})
	written = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "sluice_export_rows_written_total", Help: "Rows that the sink has set or deleted in the store.",
	}, []string{"export"})
)

type metrics struct {
	freshness prometheus.Observer
	written   prometheus.Counter
}

func metricsOf(export string) metrics {
	return metrics{freshness.WithLabelValues(export), written.WithLabelValues(export)}
}
