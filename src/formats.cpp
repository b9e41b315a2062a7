// tenon::compiled: models, from files or built in code.
#include "tenon/formats/impl/load_model.hpp"
#include "tenon/graph/impl/model.hpp"
