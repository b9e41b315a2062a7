// tenon::compiled: the quantised operations.
#include "tenon/device/instances_int8.ipp"
