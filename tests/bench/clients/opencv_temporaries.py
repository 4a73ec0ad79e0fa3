"""100 steps of OpenCV arithmetic on 64 MiB temporaries. Prints their time and a checksum."""

import json
import sys
import time
import zlib

import cv2
import numpy

if not cv2.ocl.useOpenCL():
    sys.exit("OpenCV found no OpenCL device; see OPENCV_OPENCL_DEVICE")
random = numpy.random.default_rng(1)
a, b = (cv2.UMat(random.random((4096, 4096), dtype=numpy.float32)) for _ in range(2))
# Builds the kernels. The results stay alive, so that no pool learns from them.
warm_up = [operation(a, b) for operation in (cv2.add, cv2.multiply, cv2.subtract)]
cv2.ocl.finish()

start = time.perf_counter()
for _ in range(100):
    result = cv2.subtract(cv2.multiply(cv2.add(a, b), b), a)
    cv2.ocl.finish()
seconds = time.perf_counter() - start
print(json.dumps({"seconds": seconds, "checksum": zlib.crc32(result.get())}))
