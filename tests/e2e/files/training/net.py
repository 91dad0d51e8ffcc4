"""Trains a small convolutional network on the digits. With --pool, through an Executor."""

import sys

import torch
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def train(rate):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    digits = load_digits()
    images = torch.tensor(digits.images / 16, dtype=torch.float32).unsqueeze(1)
    labels = torch.tensor(digits.target)
    model = nn.Sequential(nn.Conv2d(1, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(288, 10))
    optimizer = torch.optim.Adam(model.parameters(), rate)
    # A loader's process passes its batches in shared memory, and over a socket in TMPDIR.
    for batch, wanted in DataLoader(TensorDataset(images, labels), 32, shuffle=True, num_workers=1):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(batch), wanted).backward()
        optimizer.step()
    accuracy = (model(images).argmax(1) == labels).float().mean()
    return f"{accuracy:.4f} {sys.version} {torch.__version__}"


if __name__ == "__main__":
    if "--pool" in sys.argv:
        import jmcluster

        with jmcluster.Executor() as pool:
            print(*pool.map(train, [0.01, 0.03]), sep="\n")
    else:
        print(*map(train, [0.01, 0.03]), sep="\n")
