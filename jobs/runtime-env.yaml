# From the project's folder:
#   ray job submit --runtime-env jobs/runtime-env.yaml -- python train.py --config settings.toml
# Only jobs/ is uploaded: irl-dist is installed on every node, so its compiled kernels last between jobs.
working_dir: jobs
# No secrets here, since `ray job list` shows them. Nodes take credentials from their own environment.
env_vars:
  OMP_NUM_THREADS: "1"
  OPENBLAS_NUM_THREADS: "1"
  MKL_NUM_THREADS: "1"
