// The dot product of two words of bytes, for a GPU that has no instruction for it. A tile uses each unpacked word several
// times, so this costs little more than its four multiplications.
#include "common/bytes.h"

#define UNPACKS_WORDS

FUNCTION int plus_dot(int sum, int a, int b) {
  const int4 products = bytes_of(a) * bytes_of(b);
  return sum + products.x + products.y + products.z + products.w;
}
