// tenon::compiled: matrix products and convolutions, which share their microkernels.
#include "tenon/device/instances_gemm.ipp"
