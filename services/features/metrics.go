package features

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

var (
	entitiesAsked = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "sluice_features_entities_total", Help: "Entities that requests have asked for.",
	}, []string{"export"})
	entitiesRead = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "sluice_features_store_reads_total", Help: "Entities read from the store, which coalescing keeps below those asked for.",
	}, []string{"export"})
)
