package deploy

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	api "google.golang.org/api/bigquery/v2"
	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"

	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/warehouse/bigquery/bigquerytest"
)

// The schedule is yearly so that no tick falls within a test. Each window is then one that a late click opens.
const yearlyModel = `strategy: append
schedule: "@yearly"
resources: {cpu: 1.5, memory: 3GiB}
service_account: team-a
timeout: 20m
query: |
  SELECT EXTRACT(YEAR FROM @window_start) AS year, COUNT(*) AS clicks
  FROM events.clicks WHERE clicked_at >= @window_start AND clicked_at < @window_end
`

// scheduling is a cluster that runs the derive role and its jobs. A process outside it loads the clicks.
type scheduling struct {
	*kubelet
	project *sluicetest.Project
	proxy   *bigquerytest.Proxy
	// held keeps the jobs' pods pending.
	held  atomic.Bool
	years []string
}

func newScheduling(t *testing.T) *scheduling {
	p := sluicetest.New(t, os.DirFS("../../examples/starter"))
	must(t, errors.Join(os.RemoveAll(filepath.Join(p.Dir, "models")), os.RemoveAll(filepath.Join(p.Dir, "tests"))))
	p.Write("models/team/yearly.yaml", yearlyModel)
	p.Write("models/team/total.yaml", "query: SELECT COUNT(*) AS clicks FROM events.clicks")
	p.Configure("runner: kubernetes\nsecurity: {allow_insecure: true}")
	p.UseKafka()
	s, c := &scheduling{project: p, proxy: p.UsePrivateBigQuery()}, newCluster(t)
	p.Write("sluice.yaml", strings.Replace(p.Read("sluice.yaml"), "commit_interval: 1s", "commit_interval: 3s", 1))
	p.Write("deploy/overlay/kustomization.yaml", "resources: [../kubernetes]\nreplicas: [{name: sluice-derive, count: 1}]")
	c.deploy(p, "--allow-service-account=team-a")
	p.Up("--only", "load,ingest")
	s.click(2001)
	s.kubelet = c.startKubelet(func(pod core.Pod) bool {
		return roleOf(pod) == "derive" || roleOf(pod) == "run" && !s.held.Load() && !strings.HasPrefix(pod.Name, "team-stuck")
	})
	return s
}

// click publishes one click in a year that has had none.
func (s *scheduling) click(year int) {
	s.project.Write("click.csv", fmt.Sprintf("user_id,page,clicked_at\nu1,/,%d-06-01T00:00:00Z\n", year))
	s.project.Run("publish", "clicks", "click.csv")
	s.years = append(s.years, fmt.Sprintf("%d,1", year))
}

// committedOnce waits for each year's row and for the jobs' end, and then wants one row and one logged run for each.
func (s *scheduling) committedOnce(t *testing.T) {
	t.Helper()
	eventually(t, func() error {
		if active := s.active("team.yearly"); len(active) > 0 {
			return fmt.Errorf("%v have yet to end", active)
		}
		return s.project.Prints(query(`SELECT EXTRACT(YEAR FROM window_start) AS year, COUNT(*) FROM meta.runs
			WHERE model = 'team.yearly' AND status = 'succeeded' GROUP BY year ORDER BY year`), s.years...)
	})
	eventually(t, func() error { return s.project.Prints(query("SELECT * FROM team.yearly ORDER BY year"), s.years...) })
}

func (s *scheduling) jobs(model string) []batch.Job {
	var jobs batch.JobList
	must(s.t, s.call(http.MethodGet, "/apis/batch/v1/namespaces/"+namespace+"/jobs", nil, &jobs))
	return slices.DeleteFunc(jobs.Items, func(job batch.Job) bool { return job.Annotations["sluice/model"] != model })
}

// active names a model's jobs that have not ended.
func (s *scheduling) active(model string) (names []string) {
	for _, job := range s.jobs(model) {
		if !slices.ContainsFunc(job.Status.Conditions, func(c batch.JobCondition) bool { return c.Type == batch.JobComplete || c.Type == batch.JobFailed }) {
			names = append(names, job.Name)
		}
	}
	return names
}

// pending opens a window while no pod starts, and returns the name of its job.
func (s *scheduling) pending(t *testing.T, year int) (name string) {
	s.held.Store(true)
	s.click(year)
	eventually(t, func() error {
		active := s.active("team.yearly")
		if len(active) != 1 {
			return fmt.Errorf("the active jobs are %v", active)
		}
		name = active[0]
		return nil
	})
	return name
}

func (s *scheduling) runPods() []*pod {
	return s.find(func(p *pod) bool { return roleOf(p.Pod) == "run" })
}

// killAtCommit kills the next job's pod as it sends the commit of its window, which meets the given fate.
func (s *scheduling) killAtCommit(fate bigquerytest.Fate) (killed *atomic.Bool) {
	killed = new(atomic.Bool)
	s.proxy.Set(bigquerytest.Hooks{OnJob: func(job *api.Job) bigquerytest.Fate {
		if bigquerytest.Action(job) != "commit" || !strings.Contains(job.Configuration.Query.Query, "EXTRACT(YEAR") || killed.Swap(true) {
			return bigquerytest.Fate{}
		}
		pods := s.runPods()
		pods[len(pods)-1].kill()
		return fate
	}})
	return killed
}

func TestJobs(t *testing.T) {
	s := newScheduling(t)
	for _, step := range []struct {
		name string
		test func(*testing.T)
	}{
		{"a job has its model's resources", s.testResources},
		{"pods and rights are few", s.testRights},
		{"a pod is killed before its commit", s.testKillBeforeCommit},
		{"a pod is killed after its commit", s.testKillAfterCommit},
		{"the scheduler is killed", s.testKilledScheduler},
		{"two schedulers run at once", s.testTwoSchedulers},
		{"a job that cannot start holds up no other model", s.testStuckJob},
	} {
		if !t.Run(step.name, step.test) {
			return
		}
	}
}

func (s *scheduling) testResources(t *testing.T) {
	s.committedOnce(t)
	job, pod := s.jobs("team.yearly")[0], s.runPods()[0].Spec
	r := pod.Containers[0].Resources
	got := fmt.Sprint(r.Requests.Cpu(), " ", r.Limits.Cpu(), " ", r.Requests.Memory(), " ", r.Limits.Memory(), " ", pod.ServiceAccountName, " ", *job.Spec.ActiveDeadlineSeconds)
	if want := "1500m 1500m 3Gi 3Gi team-a 1200"; got != want {
		t.Errorf("the job has %s, want %s", got, want)
	}
	eventually(t, func() error { return s.project.Prints(query("SELECT * FROM team.total"), "1") })
	if jobs := s.jobs("team.total"); len(jobs) > 0 {
		t.Errorf("a model with no schedule ran in job %s", jobs[0].Name)
	}

	// A click in the year that has not ended opens no window, and that is found with no job.
	before := len(s.runPods())
	s.click(9000)
	s.years = s.years[:len(s.years)-1]
	eventually(t, func() error { return s.project.Prints(query("SELECT * FROM team.total"), "2") })
	eventually(t, func() error {
		if status := s.project.Run("status"); !strings.Contains(status, "team.yearly") || strings.Contains(status, "events.clicks changed") {
			return errors.New(status)
		}
		return nil
	})
	if after := len(s.runPods()); after != before {
		t.Errorf("%d pods were started for no window", after-before)
	}
}

func (s *scheduling) testRights(t *testing.T) {
	if got := s.kubectl("get", "deployment", "sluice-capture", "sluice-derive", "sluice-load", "-o=jsonpath={.items[*].spec.replicas}"); got != "0 1 2" {
		t.Errorf("a role with no work, one that the overlay scales and another have %s pods", got)
	}
	for _, denied := range []string{
		"sluice-derive get secrets", "sluice-derive create pods", "sluice-derive update podtemplates", "sluice-derive create jobs --namespace=default",
		"sluice create jobs", "sluice-serving list pods", "team-a list jobs",
	} {
		account, action, _ := strings.Cut(denied, " ")
		asking := s.command("kubectl", append([]string{"auth", "can-i", "--as=system:serviceaccount:" + namespace + ":" + account}, strings.Fields(action)...)...)
		if answer, _ := asking.Output(); !strings.HasPrefix(string(answer), "no") { // it exits with 1 for no
			t.Errorf("can %s? %s", denied, answer)
		}
	}
	if printed, err := s.command("kubectl", "run", "root", "--image=acme/sluice:test").CombinedOutput(); err == nil || !strings.Contains(string(printed), `violates PodSecurity "restricted`) {
		t.Errorf("the namespace does not refuse an unrestricted pod: %v %s", err, printed)
	}
}

func (s *scheduling) testKillBeforeCommit(t *testing.T) {
	killed := s.killAtCommit(bigquerytest.Fate{Refusal: http.StatusServiceUnavailable})
	s.click(2003)
	s.committedOnce(t)
	if failures := s.project.Run("runs", "team.yearly", "--failed", "--format=json"); !killed.Load() || !strings.Contains(failures, "its pod exited with 137") {
		t.Errorf("the kill is not among the failed runs:\n%s", failures)
	}
}

func (s *scheduling) testKillAfterCommit(t *testing.T) {
	killed := s.killAtCommit(bigquerytest.Fate{Lost: true})
	s.click(2005)
	if s.committedOnce(t); !killed.Load() {
		t.Error("no pod was killed")
	}
}

func (s *scheduling) testKilledScheduler(t *testing.T) {
	job, scheduler, before := s.pending(t, 2007), s.serving("derive")[0], len(s.runPods())
	scheduler.kill()
	eventually(t, func() error {
		if !scheduler.logged(`"msg":"adopted a job","model":"team.yearly","job":"` + job + `"`) {
			return errors.New("the new scheduler has not adopted " + job)
		}
		return nil
	})
	s.held.Store(false)
	if s.committedOnce(t); len(s.runPods()) != before+1 {
		t.Errorf("the window took %d pods", len(s.runPods())-before)
	}
}

// testTwoSchedulers gives the second a consumer group of its own, so that each believes that it has every model.
// That makes it another installation, which takes the first one's place while that still runs.
func (s *scheduling) testTwoSchedulers(t *testing.T) {
	second := sluicetest.New(t, nil)
	for _, file := range []string{"models/team/yearly.yaml", "topics/clicks.yaml", "schemas/click.avsc"} {
		second.Write(file, s.project.Read(file))
	}
	second.Write("sluice.yaml", strings.Replace(s.project.Read("sluice.yaml"), s.project.TopicPrefix, second.TopicPrefix, 1))
	_, refusal := second.Try("up", "--only=derive", "--until-idle")
	second.Configure("%s", regexp.MustCompile("replaces: [^`]+").FindString(fmt.Sprint(refusal)))
	must(t, s.admit("sluice-derive", filepath.Join(second.Dir, ".kubeconfig")))
	second.Setenv("KUBECONFIG", ".kubeconfig")
	log := daemon(t, second.Command("up", "--only=derive"))

	before := len(s.runPods())
	job := s.pending(t, 2009)
	eventually(t, func() error {
		if text := tail(log, 1<<20); !strings.Contains(text, job) || !s.serving("derive")[0].logged(job) {
			return fmt.Errorf("not both follow %s; the second has logged:\n%s", job, text)
		}
		return nil
	})
	// Kubernetes too may run a pod twice.
	s.held.Store(false)
	second.Run("deploy", "work", "team.yearly")
	if s.committedOnce(t); len(s.runPods()) != before+1 {
		t.Errorf("the window took %d pods", len(s.runPods())-before)
	}

	// The first takes its names back when it is next deployed.
	findings, failure := second.Try("doctor")
	id := regexp.MustCompile(`it is (\w+-\w+)`).FindStringSubmatch(fmt.Sprint(findings, failure))
	if id == nil {
		t.Fatalf("doctor does not name the second installation: %s, %v", findings, failure)
	}
	s.project.Configure("replaces: %s", id[1])
}

func (s *scheduling) testStuckJob(t *testing.T) {
	s.project.Write("models/team/stuck.yaml", "schedule: '@yearly'\nquery: SELECT COUNT(*) AS clicks FROM events.clicks")
	s.project.Write("models/team/stuck_briefly.yaml", "schedule: '@yearly'\ntimeout: 2s\nquery: SELECT COUNT(*) AS clicks FROM events.clicks")
	s.project.Configure("derive: {workers: 1}")
	s.deploy(s.project, "--allow-service-account=team-a")
	eventually(t, func() error {
		if status := s.project.Run("status"); !strings.Contains(status, "took longer than its timeout of 2s") || len(s.active("team.stuck")) == 0 {
			return errors.New(status)
		}
		return nil
	})
	s.click(2013)
	s.committedOnce(t)
	eventually(t, func() error { return s.project.Prints(query("SELECT * FROM team.total"), fmt.Sprint(len(s.years)+1)) })

	s.project.Run("cancel", "team.stuck")
	eventually(t, func() error {
		if active := s.active("team.stuck"); len(active) > 0 {
			return fmt.Errorf("%v goes on", active)
		}
		return nil
	})
}
