# From the project's root: docker build -f cluster/Dockerfile -t verigrad .
# The development image, since DeepSpeed and vLLM compile kernels at run time.
FROM nvidia/cuda:13.0.1-devel-ubuntu24.04

ENV DEBIAN_FRONTEND=noninteractive PATH=/opt/venv/bin:$PATH RAY_USAGE_STATS_ENABLED=0 VLLM_NO_USAGE_STATS=1
WORKDIR /opt/verigrad

COPY . .
# KubeRay's health probes use wget.
RUN scripts/apt-install.sh wget && scripts/install-node.sh /opt/venv && rm -rf /var/lib/apt/lists/*

RUN useradd --create-home --uid 1001 verigrad
USER 1001
ENV HOME=/home/verigrad
WORKDIR /home/verigrad
RUN python -m verigrad.languages.tla.jar
