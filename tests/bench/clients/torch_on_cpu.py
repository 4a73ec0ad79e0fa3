"""Trains a small network on the CPU, with a log and a few saves. Prints the loop's time."""

import time

import torch

torch.manual_seed(1)
torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(256, 512), torch.nn.ReLU(), torch.nn.Linear(512, 10))
optimiser = torch.optim.AdamW(model.parameters())
inputs, labels = torch.randn(128, 256), torch.randint(10, (128,))

start = time.perf_counter()
for step in range(1, 1001):
    optimiser.zero_grad()
    loss = torch.nn.functional.cross_entropy(model(inputs), labels)
    loss.backward()
    optimiser.step()
    with open("loss.log", "a") as log:
        print(step, loss.item(), file=log)
    if step % 250 == 0:
        torch.save({"step": step, "model": model.state_dict()}, "checkpoint.pt")
print("seconds", time.perf_counter() - start)
