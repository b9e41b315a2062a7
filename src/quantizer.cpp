// tenon::compiled: the quantizer.
#include "tenon/quantizer/quantize_model.ipp"
