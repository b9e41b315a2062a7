// A two-layer handwriting network from raw weight matrices, timed on each device at two picture sizes.
// The weights go to the device once, and each batch is one upload and one download.
//
// Usage: two-layers [W1.npy W2.npy], for weights of [pixels, hidden] and [hidden, digits]. Random ones take
// as long as trained ones, so by default it makes its own.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <tenon/tenon.hpp>
#include <vector>

namespace {

using Matrix = tenon::Matrix<float>;

Matrix random_matrix(tenon::Index rows, tenon::Index cols) {
  static std::minstd_rand generator;
  std::uniform_real_distribution<float> distribution(-1, 1);
  Matrix matrix(rows, cols);
  for (float& value : matrix) value = distribution(generator);
  return matrix;
}

template <class Work>
double median_ms(const Work& work) {
  std::vector<double> times;
  for (int run = 0; run < 15; ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    times.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

void time_on(const tenon::DeviceInfo& info, const Matrix& weights1, const Matrix& weights2) {
  const tenon::Context device(info.name);
  const auto w1 = weights1.to(device), w2 = weights2.to(device);
  std::printf("%-10s %-10s %6ld", info.name.c_str(), info.kind.c_str(), static_cast<long>(weights1.rows()));
  for (const int batch : {1, 256}) {
    const Matrix pixels = random_matrix(batch, weights1.rows());
    const auto classify = [&] { return (tenon::relu(pixels.to(device) * w1) * w2).to_host(); };

    const Matrix expected = tenon::relu(pixels * weights1) * weights2;
    if (!(reduce_max(abs(classify() - expected)).item() <= 1e-4F * reduce_max(abs(expected)).item()))
      throw std::runtime_error(info.name + " disagrees with the CPU: try 'tenon check'");
    std::printf(" %13.3f", median_ms(classify));
  }
  std::printf("\n");
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::pair<Matrix, Matrix>> networks;
  if (argc == 3) {
    networks.emplace_back(tenon::load_npy<float>(argv[1]), tenon::load_npy<float>(argv[2]));
  } else {
    for (const int side : {20, 56}) networks.emplace_back(random_matrix(side * side, 128), random_matrix(128, 10));
  }
  std::printf("device     kind       pixels   1 digit, ms   256 digits, ms\n");
  for (const auto& [w1, w2] : networks)
    for (const tenon::DeviceInfo& info : tenon::list_devices())
      if (info.available && info.name != "reference") time_on(info, w1, w2);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
