package kube

import (
	"testing"

	core "k8s.io/api/core/v1"

	"example.com/sluice/internal/model"
)

func TestOnlyTheTemplatesAccountsAreAllowed(t *testing.T) {
	var template core.PodTemplate
	template.Annotations = map[string]string{accountsAnnotation: "finance,team-a"}
	for name, want := range map[string]bool{"": true, "sluice": true, "team-a": true, "team": false, "sluice-derive": false, "default": false} {
		m := &model.Model{Spec: &model.Spec{}}
		m.Spec.Pod.ServiceAccount = name
		if err := checkAccount(m, template); (err == nil) != want {
			t.Errorf("%q gives %v", name, err)
		}
	}
}
