"""An ordinary data-parallel training script. It trains until the file that it is given exists."""

import os
import sys

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
rank, size = dist.get_rank(), dist.get_world_size()
torch.manual_seed(rank)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1, bias=False))
optimizer = torch.optim.SGD(model.parameters(), lr=0.2)

# Rank R alone would learn the slope 2R + 1, and all together learn the mean of those.
inputs, step, waiting = torch.ones(8, 1), 0, torch.ones(1)
while step < 50 or waiting.item():
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(model(inputs), inputs * (2 * rank + 1)).backward()
    optimizer.step()
    waiting = torch.tensor([float(not os.path.exists(sys.argv[1]))])
    dist.all_reduce(waiting)
    step += 1
    if step == 50:
        print(f"rank {rank} of {size}, slope {model.module.weight.item():.3f}")
del model, optimizer  # gloo may abort if its threads outlive the interpreter
dist.destroy_process_group()
