# A spot cluster on AWS, for `ray up ray_config.yaml` from the project's root. Training settings live in recipes.
# It needs the roles and the security group of cluster/aws-roles.yaml, and spot quotas: see docs/clusters.md.
cluster_name: verigrad
max_workers: 8
idle_timeout_minutes: 5
auth_mode: token

provider:
  type: aws
  region: us-west-2
  availability_zone: us-west-2a,us-west-2b,us-west-2c
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0} # It runs the driver alone.
    node_config:
      InstanceType: m7i.2xlarge
      IamInstanceProfile: {Name: verigrad-head}
      ImageId: &image resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
      # Put the stack's group here. Without one, Ray would make its own, with SSH open to the world.
      SecurityGroupIds: &groups [YOUR-SECURITY-GROUP]
      MetadataOptions: &metadata {HttpTokens: required}
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 300, VolumeType: gp3, Encrypted: true}
  gpu-spot:
    priority: 1
    max_workers: 4
    resources: {CPU: 16, GPU: 1}
    node_config: &spot
      InstanceType: g6e.4xlarge # One L40S of 48 GB.
      InstanceMarketOptions: {MarketType: spot}
      IamInstanceProfile: {Name: verigrad-worker}
      ImageId: *image
      SecurityGroupIds: *groups
      MetadataOptions: *metadata
      BlockDeviceMappings: *disk
  # Where the cloud has no machine of one type, the autoscaler turns to another, but only if their resources are equal.
  gpu-spot-larger:
    max_workers: 4
    resources: {CPU: 16, GPU: 1}
    node_config: {<<: *spot, InstanceType: g6e.8xlarge}
  cpu-spot:
    priority: 1
    max_workers: 4
    resources: {CPU: 16}
    node_config: {<<: *spot, InstanceType: m7i.4xlarge}
  cpu-spot-older:
    max_workers: 4
    resources: {CPU: 16}
    node_config: {<<: *spot, InstanceType: m6i.4xlarge}

file_mounts:
  ~/verigrad: .
  # For a gated or private model, and for the hub's higher rate limit. `hf auth login` writes this file.
  # ~/.cache/huggingface/token: ~/.cache/huggingface/token
rsync_exclude: ["**/.git", "**/.git/**"]
rsync_filter: [.gitignore]

setup_commands:
  - ~/verigrad/scripts/install-node.sh ~/venv
  - grep -qF '/venv/bin' ~/.bashrc || echo 'export PATH="$HOME/venv/bin:$PATH"' >> ~/.bashrc
  - ~/venv/bin/python -m verigrad.languages.tla.jar
head_setup_commands: []
worker_setup_commands: []

# VERIGRAD_AUTOSCALER_GPUS is the number of GPUs that runs are placed for. Each GPU node type above can give them all.
# RAY_JOB_STOP_WAIT_TIME_S is how long `ray job stop` leaves a job for its checkpoint.
head_start_ray_commands:
  - >-
    ulimit -n 65536; VLLM_NO_USAGE_STATS=1 VERIGRAD_AUTOSCALER_GPUS=4 RAY_JOB_STOP_WAIT_TIME_S=120
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - >-
    ulimit -n 65536; VLLM_NO_USAGE_STATS=1 VERIGRAD_SPOT=aws
    ray start --address=$RAY_HEAD_IP:6379 --labels=verigrad-spot=true --disable-usage-stats
