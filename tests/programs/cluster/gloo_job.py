"""A torchrun rank. It allocates one block more than its number on the GPU, and all-reduces."""

import ctypes

import torch
import torch.distributed

torch.distributed.init_process_group("gloo")
rank = torch.distributed.get_rank()
cuda = ctypes.CDLL("libcuda.so.1")
context, block = ctypes.c_void_p(), ctypes.c_uint64()
assert cuda.cuInit(0) == 0
assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
assert cuda.cuCtxSetCurrent(context) == 0
for _ in range(rank + 1):
    assert cuda.cuMemAlloc_v2(ctypes.byref(block), ctypes.c_size_t(1 << 20)) == 0
total = torch.tensor([rank + 1])
torch.distributed.all_reduce(total)
if rank == 0:
    print(int(total))
torch.distributed.destroy_process_group()
