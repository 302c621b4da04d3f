"""Makes profiles of running programs, with py-spy, cProfile or torch.profiler."""
