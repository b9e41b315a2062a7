// What copies and conversions share. They can also fill the end of an axis with zeros, and pick the positions of one
// axis from a list in in1.
#include "common/walk.h"

STRUCT(CopyParameters) {
  Walk walk;
  int source_type, result_type, rounds, unused;  // for conversions
};
PARAMETERS(CopyParameters)

#define FIND_SOURCE_AND_RESULT(from, to, inside)                                           \
  int from = p.walk.offsets.y, to = p.walk.offsets.x;                                      \
  bool inside = true;                                                                      \
  FOR_EACH_LOOP(inside = inside && position < loop.source_extent;                          \
                from += (loop.is_listed != 0 ? LOAD_INT(in1, position) : position) * loop.strides.y; \
                to += position * loop.strides.x)
