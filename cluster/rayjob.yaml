# A run on Kubernetes, with KubeRay 1.7. Set the image, the bucket and the node selectors: see docs/clusters.md.
# Nodes need disks of 300 GiB. Karpenter's have 20, unless their EC2NodeClass sets blockDeviceMappings.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: verigrad
spec:
  entrypoint: python /opt/verigrad/jobs/grpo_prolog.py prolog-7b run.dir=s3://YOUR-BUCKET/runs/prolog-7b
  submissionMode: SidecarMode # The submitter lives in the head's pod, so that no other pod's loss fails the job.
  backoffLimit: 3 # After a lost head, a new cluster resumes the run from storage.
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 300
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2}
    headGroupSpec:
      serviceType: ClusterIP
      rayStartParams: {num-cpus: "0"} # It runs the driver alone.
      template:
        metadata:
          annotations: {karpenter.sh/do-not-disrupt: "true"} # Or consolidation would evict the driver.
        spec:
          nodeSelector: {karpenter.sh/capacity-type: on-demand}
          containers:
            - name: head
              image: &image YOUR-REGISTRY/verigrad:0.1.0
              envFrom: &secrets
                - secretRef: {name: verigrad-storage, optional: true} # AWS_*
                - secretRef: {name: verigrad-hub, optional: true} # HF_TOKEN
              env:
                - {name: VERIGRAD_AUTOSCALER_GPUS, value: "4"} # The most that the groups below can give.
                - {name: RAY_JOB_STOP_WAIT_TIME_S, value: "120"} # Time for a checkpoint after `ray job stop`.
              resources:
                requests: {cpu: "4", memory: 32Gi, ephemeral-storage: 100Gi}
                limits: {cpu: "4", memory: 32Gi, ephemeral-storage: 100Gi}
    workerGroupSpecs:
      - groupName: gpu-spot
        replicas: 1
        minReplicas: 0
        maxReplicas: 4
        labels: &watched {verigrad-spot: "true"}
        rayStartParams: {}
        template:
          spec:
            nodeSelector: &spot {karpenter.sh/capacity-type: spot}
            terminationGracePeriodSeconds: 110
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: worker
                image: *image
                envFrom: *secrets
                env: &cloud
                  - {name: VERIGRAD_SPOT, value: aws} # Or gcp.
                  - {name: RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S, value: "100"} # The same after SIGTERM to the pod.
                resources:
                  requests: {cpu: "14", memory: 96Gi, ephemeral-storage: 200Gi, nvidia.com/gpu: "1"}
                  limits: {cpu: "14", memory: 96Gi, ephemeral-storage: 200Gi, nvidia.com/gpu: "1"}
      - groupName: cpu-spot
        replicas: 0
        minReplicas: 0
        maxReplicas: 4
        labels: *watched
        rayStartParams: {}
        template:
          spec:
            nodeSelector: *spot
            terminationGracePeriodSeconds: 110
            containers:
              - name: worker
                image: *image
                envFrom: *secrets
                env: *cloud
                resources:
                  requests: {cpu: "14", memory: 48Gi, ephemeral-storage: 50Gi}
                  limits: {cpu: "14", memory: 48Gi, ephemeral-storage: 50Gi}
