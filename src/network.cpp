// tenon::compiled: planning and running networks.
#include "tenon/runtime/impl/network.hpp"
