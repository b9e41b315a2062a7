// One operation as a model, to time it with no file.
#pragma once

#include "common.hpp"

namespace cli {

/// Its name says what was asked for, as in "max_pool 4x4/4 of [1, 3, 1920, 2560]".
std::pair<std::string, tenon::Model> single_op(const std::string& op, const OpArguments& arguments,
                                               const std::vector<std::string>& shapes);

}  // namespace cli
