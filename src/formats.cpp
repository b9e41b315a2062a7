// tenon::compiled: models, from files or built in code.
#include "tenon/api/load_model.ipp"
#include "tenon/api/model.ipp"
