// tenon::compiled: devices.
#include "tenon/device/open.ipp"
