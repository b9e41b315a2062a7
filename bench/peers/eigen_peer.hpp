#pragma once

namespace bench {

void set_eigen_threads(int threads);
/// c = a * b, for dense row-major matrices. A side of 1 makes a vector.
template <class T>
void eigen_gemm(int m, int n, int k, const T* a, const T* b, T* c);

}  // namespace bench
