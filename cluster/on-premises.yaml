# Ray's cluster launcher, for machines that you reach by SSH:  ray up cluster/on-premises.yaml
# Set the addresses and the user. Each machine needs irl-dist installed in /opt/irl-dist, and the same
# token in ~/.ray/auth_token, as does the machine from which you submit jobs.
cluster_name: irl-dist

provider:
  type: local
  head_ip: 192.0.2.10
  worker_ips: [192.0.2.11, 192.0.2.12]

auth:
  ssh_user: irl-dist

# Both equal the number of worker_ips.
min_workers: 2
max_workers: 2

# `ray down` runs a bare `ray stop` on the head, in a shell that reads only ~/.bashrc and the profile.
# The other nodes end by themselves about a minute after they lose the head.
setup_commands:
  - >-
    grep -qsxF '. /opt/irl-dist/bin/activate' ~/.bashrc ||
    printf '\n%s\n' '. /opt/irl-dist/bin/activate' >> ~/.bashrc

# The dashboard listens on the head's loopback: `ray dashboard cluster/on-premises.yaml` tunnels to it.
head_start_ray_commands:
  - /opt/irl-dist/bin/ray stop
  - >-
    . /opt/irl-dist/bin/activate && ulimit -n 65536 &&
    RAY_AUTH_MODE=token RAY_USAGE_STATS_REPORT_URL= ray start --head --port=6379 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - /opt/irl-dist/bin/ray stop
  - >-
    . /opt/irl-dist/bin/activate && ulimit -n 65536 &&
    RAY_AUTH_MODE=token ray start --address=$RAY_HEAD_IP:6379
