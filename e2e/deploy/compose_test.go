package deploy

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

type composeService struct {
	Environment map[string]string
	Volumes     []struct{ Type, Source string }
	Healthcheck *struct {
		Interval      string
		StartInterval string `json:"start_interval"`
	}
	Ports []struct {
		HostIP string `json:"host_ip"`
	}
}

// TestCompose needs no Docker engine: Compose reads the file, and the test servers stand in for the containers.
func TestCompose(t *testing.T) {
	compose := exec.Command(sluicetest.Tool(t, "compose", "docker-compose"), "config", "--format=json")
	compose.Dir, compose.Env = "../..", []string{"HOME=" + t.TempDir()}
	var config struct{ Services map[string]composeService }
	must(t, json.Unmarshal([]byte(testenv.Output(t, compose)), &config))
	if got, want := strings.Join(slices.Sorted(maps.Keys(config.Services)), " "), "kafka mongodb mysql postgres prometheus scylla sluice"; got != want {
		t.Errorf("the services are %s, want %s", got, want)
	}
	for name, service := range config.Services {
		for _, volume := range service.Volumes {
			if _, err := os.Stat(volume.Source); volume.Type == "bind" && err != nil {
				t.Errorf("%s mounts what is not there: %v", name, err)
			}
		}
		if check := service.Healthcheck; check != nil {
			starting, running := testenv.Value(time.ParseDuration(check.StartInterval)), testenv.Value(time.ParseDuration(check.Interval))
			if starting > 5*time.Second || running < time.Minute {
				t.Errorf("%s is checked every %v while it starts, and then every %v", name, starting, running)
			}
		}
		for _, port := range service.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s publishes a port beyond loopback", name)
			}
		}
	}

	const dir = "../../deploy/compose/"
	seed := func(name string) string { return testenv.ReadFile(t, dir+"seed/"+name) }
	billingURL, _ := postgres(t, dir+"seed/billing.sql")
	mysql := testenv.MySQL.Shared(t)
	profile := mysql.Database(t)
	must(t, mysql.Exec(append([]string{"USE " + profile}, strings.Split(strings.TrimSpace(seed("profile.sql")), "\n")...)...))
	authURL, auth := testenv.MongoDB(t)
	var accounts []bson.M
	must(t, json.Unmarshal([]byte(seed("accounts.json")), &accounts))
	_, err := auth.Collection("accounts").InsertMany(t.Context(), accounts)
	must(t, err)

	p := sluicetest.New(t, os.DirFS(dir+"project"))
	p.Setenv("STORE_KEYSPACE", testenv.Keyspace(t))
	standIns := map[string]string{
		"KAFKA_BROKERS": testenv.Kafka(t)[0], "STORE_HOSTS": testenv.Cassandra(t)[0],
		"AUTH_URL": authURL, "PROFILE_URL": mysql.URL(profile), "BILLING_URL": billingURL,
	}
	for name := range config.Services["sluice"].Environment {
		p.Setenv(name, standIns[name])
	}
	p.Run("up", "--until-idle")
	must(t, p.Prints([]string{"features", "get", "user_spend", "u1", "u2", "u3"}, "u1,en-GB,16.75", "u2,de-DE,8"))
}
