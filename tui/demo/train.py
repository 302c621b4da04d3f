"""The workload behind `profwalk --demo`: a small text classifier, trained on the CPU.

It is shipped so that the demo can show source. To record the profiles again, with torch installed:

    pyinstrument --show-all --unicode --no-color -i 0.01 -r text train.py | gzip -9n > train-tree.txt.gz
    python train.py --operators > train-steps.txt
"""

import random
import sys
from difflib import get_close_matches

import torch
from torch import nn

WORDS = ["".join(random.Random(seed).choices("etaoinshrdlu", k=7)) for seed in range(400)]
WORD_IDS = {word: index for index, word in enumerate(WORDS)}


def make_text(generator):
    words = generator.choices(WORDS, k=48)
    return " ".join(word[::-1] if generator.random() < 0.05 else word for word in words)


def correct_spelling(word):
    return (get_close_matches(word, WORDS, n=1) or WORDS)[0]


def tokenize(text):
    return [WORD_IDS[word if word in WORD_IDS else correct_spelling(word)] for word in text.split()]


def load_batch(generator, size=16):
    tokens = torch.tensor([tokenize(make_text(generator)) for _ in range(size)])
    return tokens, tokens[:, 0] % 4


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.attention = nn.MultiheadAttention(width, 4, batch_first=True)
        self.feed_forward = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))
        self.norm = nn.LayerNorm(width)

    def forward(self, x):
        x = x + self.attention(x, x, x, need_weights=False)[0]
        return self.norm(x + self.feed_forward(x))


class Classifier(nn.Module):
    def __init__(self, width=128):
        super().__init__()
        self.embedding = nn.Embedding(len(WORDS), width)
        self.blocks = nn.Sequential(Block(width), Block(width))
        self.head = nn.Linear(width, 4)

    def forward(self, tokens):
        return self.head(self.blocks(self.embedding(tokens))[:, 0])


def train_step(model, optimizer, tokens, labels):
    optimizer.zero_grad()
    nn.functional.cross_entropy(model(tokens), labels).backward()
    optimizer.step()


def train(model, optimizer, generator):
    for _ in range(60):
        train_step(model, optimizer, *load_batch(generator))


@torch.no_grad()
def evaluate(model, generator):
    correct = 0
    for _ in range(30):
        tokens, labels = load_batch(generator)
        correct += int((model(tokens).argmax(1) == labels).sum())
    return correct


def print_operator_tables(model, optimizer, generator):
    for step in range(1, 13):
        batch = load_batch(generator)
        with torch.profiler.profile(profile_memory=True) as profiler:
            train_step(model, optimizer, *batch)
        print(f"step {step}")
        print(profiler.key_averages().table(sort_by="self_cpu_time_total", row_limit=25))


def main():
    generator, model = random.Random(0), Classifier()
    optimizer = torch.optim.AdamW(model.parameters())
    if "--operators" in sys.argv:
        print_operator_tables(model, optimizer, generator)
    else:
        train(model, optimizer, generator)
        evaluate(model, generator)


if __name__ == "__main__":
    main()
