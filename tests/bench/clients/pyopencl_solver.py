"""Conjugate gradients on diagonal systems of three sizes: a temporary for each operation."""

import numpy
import pyopencl
from pyopencl import array

queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
random = numpy.random.default_rng(1)
for size in [1 << 14, 1 << 16, 1 << 18] * 6:
    diagonal, residual = (array.to_device(queue, 1 + random.random(size)) for _ in range(2))
    solution, direction = array.zeros_like(residual), residual
    error = array.dot(residual, residual).get().item()
    for _ in range(8):
        product = diagonal * direction
        step = error / array.dot(direction, product).get().item()
        solution, residual = solution + step * direction, residual - step * product
        before, error = error, array.dot(residual, residual).get().item()
        direction = residual + error / before * direction
