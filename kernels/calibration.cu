#include "kernels/calibration.inc"
