// Any operation as one call of the library, to time it on any element type.
#pragma once

#include <functional>

#include "common.hpp"

namespace cli {

struct SingleCall {
  std::string name;  ///< says what was asked for, as in "int32 add of 1000 and 1000"
  tenon::Context context;
  std::function<void()> run;  ///< on a GPU, its inputs are there already, and it waits for its result
  tenon::Index bytes;         ///< of its inputs and its result
};

SingleCall single_call(const std::string& op, const OpArguments& arguments, const std::vector<std::string>& shapes,
                       const tenon::Context& context);

}  // namespace cli
