"""The edges of each frame at four scales: temporaries of a dozen sizes."""

import cv2
import numpy

frame = cv2.UMat(numpy.random.default_rng(1).integers(0, 256, (720, 1280, 3), dtype=numpy.uint8))
for _ in range(30):
    image = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    for _ in range(4):
        slopes = [cv2.Sobel(image, cv2.CV_32F, x, 1 - x) for x in (0, 1)]
        cv2.convertScaleAbs(cv2.magnitude(*slopes)).get()
        image = cv2.pyrDown(image)
