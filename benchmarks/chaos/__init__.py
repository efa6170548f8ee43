"""Breaks real training jobs on a real local cluster, and checks what they leave. See docs/clusters.md."""
