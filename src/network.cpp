// tenon::compiled: planning and running networks.
#include "tenon/api/network.ipp"
