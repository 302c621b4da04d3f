"""Chrome trace JSON, from torch.profiler (Kineto), viztracer and others."""
