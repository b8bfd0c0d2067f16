# Gives the worker the machine's NVIDIA GPUs. docs/admin/deployment.md says how to use it.
services:
  worker:
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: all, capabilities: [gpu] }]
