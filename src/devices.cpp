// tenon::compiled: devices.
#include "tenon/runtime/impl/devices.hpp"
