// tenon::compiled: the single operations that are layers of the engine.
#include "tenon/api/layers.ipp"
