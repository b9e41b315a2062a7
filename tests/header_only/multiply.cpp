// The least that a program can do with Tenon, to measure what that costs to build.
#include <tenon/tenon.hpp>

int main() try {
  tenon::Matrix<float> a(64, 128), b(128, 32);
  a(0, 0) = b(0, 0) = 2;
  return (a * b)(0, 0) == 4 ? 0 : 1;
} catch (const std::exception&) {
  return 1;
}
