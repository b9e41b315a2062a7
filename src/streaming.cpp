// tenon::compiled: the operations that memory limits rather than arithmetic.
#include "tenon/api/preprocess.ipp"
#include "tenon/device/instances_streaming.ipp"
