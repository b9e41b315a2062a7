// Says in sentences what a profile's numbers show.
#pragma once

#include <tenon/timing.hpp>

namespace cli {

std::vector<std::string> hints_for(const tenon::Profile& profile, int threads);

}  // namespace cli
