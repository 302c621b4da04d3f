"""A small training job that spends long on its data, and that writes a checkpoint in one step."""

import gzip
import io

import numpy as np
import torch
from torch import nn
from torch.profiler import profile, schedule
from torch.utils.data import DataLoader, Dataset

WIDTH, PATCHES, STEPS = 128, 1024, 6


def decode(index):
    return np.random.default_rng(index).random(1_000_000, dtype=np.float32)


def augment(pixels):
    return np.sort(np.sin(pixels))[:PATCHES].copy()


class Images(Dataset):
    def __len__(self):
        return 1000

    def __getitem__(self, index):
        return torch.from_numpy(augment(decode(index)))


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up = nn.Linear(WIDTH, 4 * WIDTH, bias=False)
        self.down = nn.Linear(4 * WIDTH, WIDTH, bias=False)

    def forward(self, x):
        return x + self.down(torch.relu(self.up(x)))


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Linear(2, WIDTH, bias=False)
        self.block = Block()

    def forward(self, images):
        return self.block(self.embed(images.T))


def train_step(model, optimizer, images):
    loss = model(images).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    return loss.item()


def save_checkpoint(model):
    buffer = io.BytesIO()
    torch.save(model.state_dict(), buffer)
    return gzip.compress(buffer.getvalue() * 4)


def main():
    model = Model()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    batches = iter(DataLoader(Images(), batch_size=2))
    for _ in range(5):
        train_step(model, optimizer, next(batches))
    with profile(
        schedule=schedule(wait=0, warmup=1, active=STEPS, repeat=1),
        on_trace_ready=lambda done: done.export_chrome_trace("train_traced.json"),
        with_stack=True,
        record_shapes=True,
    ) as profiler:
        for step in range(1 + STEPS):
            train_step(model, optimizer, next(batches))
            if step == 4:
                save_checkpoint(model)
            profiler.step()


if __name__ == "__main__":
    main()
