// tenon::compiled: the kernels that only single operations use, and no network.
#include "tenon/device/instances_single.ipp"
