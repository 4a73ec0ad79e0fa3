"""Times PyTorch training on batches from the host, and prints a digest of the weights.

`tuned` uploads each batch from pinned memory on a stream of its own, during the step before.
`cpu` does without a GPU, and takes a few steps only.
"""

import hashlib
import os
import sys
import time

# cuBLAS is deterministic only with a fixed workspace.
os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"

import torch  # noqa: E402

DEVICE = torch.device("cpu" if "cpu" in sys.argv[1:] else "cuda")
STEPS, BATCH = (2, 8) if DEVICE.type == "cpu" else (300, 2048)
WIDTH = 2048


def plain_uploads(batches):
    return (batch.to(DEVICE) for batch in batches)


def tuned_uploads(batches):
    stream = torch.cuda.Stream()
    for batch in batches:
        with torch.cuda.stream(stream):
            uploaded = batch.to(DEVICE, non_blocking=True)
        torch.cuda.current_stream().wait_stream(stream)
        uploaded.record_stream(torch.cuda.current_stream())
        yield uploaded


def train(steps):
    for batch in uploads(data[step % len(data)] for step in range(steps)):
        optimiser.zero_grad()
        loss = (model(batch) - batch).square().mean()
        loss.backward()
        optimiser.step()
    loss.item()


torch.manual_seed(1)
torch.use_deterministic_algorithms(True)
layers = [torch.nn.Linear(WIDTH, WIDTH), torch.nn.ReLU(), torch.nn.Linear(WIDTH, WIDTH)]
model = torch.nn.Sequential(*layers).to(DEVICE)
optimiser = torch.optim.SGD(model.parameters(), lr=0.01)
data, uploads = [torch.randn(BATCH, WIDTH) for _ in range(4)], plain_uploads
if "tuned" in sys.argv[1:]:
    data, uploads = [batch.pin_memory() for batch in data], tuned_uploads

train(10)
start = time.perf_counter()
train(STEPS)
print(f"by the host's clock: loop {(time.perf_counter() - start) * 1e3:.3f} ms", file=sys.stderr)
weights = b"".join(part.detach().cpu().numpy().tobytes() for part in model.parameters())
print(hashlib.sha256(weights).hexdigest()[:16])
