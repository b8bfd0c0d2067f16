# Gives the worker an NVIDIA GPU. docs/admin/deployment.md says how to use it.
services:
  worker:
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]
