// tenon::compiled: model files.
#include "tenon/formats/impl/load_model.hpp"
