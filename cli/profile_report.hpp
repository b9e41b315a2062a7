// A profile, for people and for scripts.
#pragma once

#include "common.hpp"

namespace cli {

void print_profile(const tenon::Profile& profile, const tenon::NetworkTiming& timing);
/// Its rows are flat, so they also make a CSV table.
Json to_json(const tenon::Profile& profile, const tenon::NetworkTiming& timing);

}  // namespace cli
