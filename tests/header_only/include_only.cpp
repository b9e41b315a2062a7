// Calls nothing, to measure what including Tenon costs.
#include <tenon/tenon.hpp>
