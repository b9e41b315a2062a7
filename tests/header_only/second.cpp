// A second file that holds the same inline functions.
#include <tenon/tenon.hpp>

tenon::Matrix<float> squared(const tenon::Context& context, const tenon::Matrix<float>& matrix) {
  return tenon::matmul(context, matrix, matrix);
}
