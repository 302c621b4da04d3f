"""PyTorch's CUDA memory snapshot, from `torch.cuda.memory._dump_snapshot`."""
