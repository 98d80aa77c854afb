package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"example.com/sluice/cmd/sluice/internal/deployment"
	"example.com/sluice/internal/project"
)

func (c *cli) deploy() *cobra.Command {
	command := parent("deploy", "Write Kubernetes manifests or Airflow DAGs for the project", c.deployKubernetes(), c.deployAirflow(), c.deployUnpack(), c.deployWork())
	command.Example = "  sluice deploy kubernetes --image acme/sluice:1.0 --apply\n  sluice deploy airflow"
	return command
}

// outFolder is the folder that a flag names, or else one in the project's.
func (c *cli) outFolder(flag, name string) string {
	if flag == "" {
		return filepath.Join(c.dir, "deploy", name)
	}
	return flag
}

func (c *cli) deployKubernetes() *cobra.Command {
	var cluster deployment.Cluster
	var out string
	var apply bool
	command := &cobra.Command{
		Use:     "kubernetes --image IMAGE",
		Short:   "Write a kustomize folder that runs the project",
		Long:    "The manifests hold the project's files and no secret: each ${VARIABLE} of sluice.yaml comes from the Secret sluice.",
		Example: "  sluice deploy kubernetes --image acme/sluice:1.0\n  sluice deploy kubernetes --image acme/sluice:1.0 --namespace data --apply",
		Args:    takes(0, 0),
		RunE: action(func(ctx context.Context, _ []string) error {
			if _, _, err := c.compile(); err != nil {
				return err
			}
			files, err := project.Files(c.dir)
			if err != nil {
				return err
			}
			manifests, err := deployment.Kubernetes(files, cluster)
			if err != nil {
				return err
			}
			dir := c.outFolder(out, "kubernetes")
			if project.Reads(c.dir, dir) {
				return wrongCallf("--out: %s would be read as part of the project; choose another folder", dir)
			}
			if err := manifests.Write(dir); err != nil {
				return err
			}
			fmt.Fprintf(c.out, "wrote %s, with the roles %s\n", dir, strings.Join(manifests.Roles, ", "))
			if len(manifests.Variables) > 0 {
				c.note(fmt.Sprintf("the pods wait for the Secret sluice in namespace %s, with the keys %s", cluster.Namespace, strings.Join(manifests.Variables, ", ")))
			}
			if len(manifests.SecretFiles) > 0 {
				c.note("they also need the Secret sluice-files, with the files " + strings.Join(manifests.SecretFiles, ", "))
			}
			if dir = deployment.Outermost(dir); !apply {
				c.note("to apply it: kubectl apply --server-side --force-conflicts -k " + dir)
				return nil
			}
			return c.apply(ctx, dir)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&cluster.Image, "image", "", "the `image` that was built from Sluice's Dockerfile")
	flags.StringVar(&cluster.Namespace, "namespace", "sluice", "the `namespace`, which is for this project alone")
	flags.StringSliceVar(&cluster.ServiceAccounts, "allow-service-account", nil,
		"let models run as the service account of this `name`; repeat it for more")
	flags.StringVar(&out, "out", "", "write to this `folder` instead of deploy/kubernetes in the project's")
	flags.BoolVar(&apply, "apply", false,
		"then apply it, or the folder overlay beside it, in kubectl's current context, and remove what it no longer has")
	_ = command.MarkFlagRequired("image") // the flag exists
	return command
}

func (c *cli) deployAirflow() *cobra.Command {
	var out, prefix string
	command := &cobra.Command{
		Use:     "airflow",
		Short:   "Write Airflow DAGs that run the models and exports in dependency order",
		Long:    "There is a DAG for each schedule, and one for the whole project. Their tasks call a running Sluice through the Airflow connection sluice.",
		Example: "  sluice deploy airflow\n  sluice deploy airflow --out ~/airflow/dags --prefix shop",
		Args:    takes(0, 0),
		RunE: action(func(context.Context, []string) error {
			p, graph, err := c.compile()
			if err != nil {
				return err
			}
			file, ids, err := deployment.Airflow(graph, prefix)
			if err != nil {
				return err
			}
			dir, name := c.outFolder(out, "airflow"), prefix+"_dags.py"
			if err := (deployment.Files{name: file}).Write(dir); err != nil {
				return err
			}
			if p.Runner != project.AirflowRunner {
				c.note("set `runner: airflow` in sluice.yaml, or Sluice also runs the schedules itself")
			}
			_, err = fmt.Fprintf(c.out, "wrote %s, with the DAGs %s\n", filepath.Join(dir, name), strings.Join(ids, ", "))
			return err
		}),
	}
	command.Flags().StringVar(&out, "out", "", "write to this `folder` instead of deploy/airflow in the project's")
	command.Flags().StringVar(&prefix, "prefix", "sluice", "begin the file's name and the DAGs' ids with this `word`")
	return command
}
