#include <numeric>

#include "support.hpp"

namespace test {
namespace {

Tensor<float> counting(const Shape& shape) {
  Tensor<float> tensor(shape);
  std::iota(tensor.begin(), tensor.end(), 0.0F);
  return tensor;
}

std::string npy_file(const std::string& dictionary, const std::string& elements) {
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(dictionary.size()) + '\0' + dictionary + elements;
}

TEST_CASE("a shape takes any mix of integer types") {
  const Shape shape{std::size_t{2}, 3, std::uint8_t{4}, 5LL};
  CHECK(shape.elements() == 120);
  CHECK(Shape(std::vector<int>{2, 3, 4, 5}) == shape);
  CHECK(Tensor<float>({}).size() == 1);
  CHECK_ERROR(Tensor<float>({2, -3}), "negative");
  CHECK_ERROR(Tensor<float>({1 << 30, 1 << 30, 1 << 30}), "too large");
  CHECK_ERROR(Shape({1, 1, 1, 1, 1, 1, 1, 1, 1}), "at most 8");
}

TEST_CASE("tensors start as zeros and copy deeply") {
  Tensor<std::int32_t> first({2, 2});
  Tensor<std::int32_t> second = first;
  second(1, 0) = 7;
  CHECK(values_of(first) == std::vector{0, 0, 0, 0});
  CHECK(values_of(second) == std::vector{0, 0, 7, 0});
  first = std::move(second);
  CHECK(first.at(1, 0) == 7);
  CHECK_ERROR(first.at(2, 0), "index [2, 0] is outside shape [2, 2]");
  CHECK_ERROR(Tensor<float>({2, 2}, {1, 2, 3}), "holds 4 values, but 3");
  CHECK_ERROR(first.item(), "single element");
}

TEST_CASE("views share the memory that they show") {
  Tensor<float> frame = counting({4, 5});
  const auto crop = frame.slice(0, 1, 3).slice(1, 0, 5, 2);
  CHECK(values_of(crop) == Floats{5, 7, 9, 10, 12, 14});
  CHECK(values_of(crop.transpose()) == Floats{5, 10, 7, 12, 9, 14});
  CHECK(values_of(frame.select(-1, 1)) == Floats{1, 6, 11, 16});
  crop(1, 1) = -1;
  CHECK(frame(2, 2) == -1);
  CHECK(values_of(TensorView<const float>(frame.data() + 2, {3}, {-1})) == Floats{2, 1, 0});
  CHECK_ERROR(frame.slice(0, 2, 5), "cannot slice");
  CHECK_ERROR(frame.permute({0, 0}), "each axis");
  CHECK_ERROR(TensorView<float>(nullptr, {2}), "null pointer");
}

TEST_CASE("a reshape is a view wherever strides can express it") {
  Random random(1);
  int views = 0;
  for (int round = 0; round < 300; ++round) {
    const Tensor<float> whole = counting({4, 6, 4});
    const auto source = whole.slice(2, 0, random.among<Index>({2, 4})).permute(random.order(3));
    const Shape target = random.among<Shape>({{-1}, {2, -1}, {-1, 2}, {2, 2, -1}, {4, 3, -1}, {-1, 1, 2, 2}});
    if (contains(error_from([&] { source.reshape(target); }), "copy it into a Tensor")) continue;
    REQUIRE(values_of(source.reshape(target)) == values_of(source));
    ++views;
  }
  CHECK(views > 50);
  CHECK_ERROR(counting({2, 3}).reshape({4, -1}), "cannot reshape [2, 3]");
}

TEST_CASE("a view of a temporary owns its elements") {
  const auto transposed = counting({2, 3}).transpose();
  STATIC_REQUIRE(std::is_same_v<decltype(transposed), const Tensor<float>>);
  CHECK(values_of(transposed) == Floats{0, 3, 1, 4, 2, 5});
}

TEST_CASE("half rounds to nearest even, and keeps every bit pattern") {
  for (unsigned bits = 0; bits < 0x10000; ++bits) {
    const float wide = half::from_bits(static_cast<std::uint16_t>(bits));
    if (!std::isnan(wide) && half(wide).bits() != bits) FAIL("bit pattern " << bits);
  }
  CHECK(float(half(2049)) == 2048);
  CHECK(float(half(2051)) == 2052);
  CHECK(std::isinf(float(half(65520))));
  CHECK(float(half(0x1p-25F)) == 0);
}

TEST_CASE("printing aligns columns, and shortens large tensors") {
  CHECK(text(AnyView(Matrix<float>{{1, -20}, {3.5, 4}})) == "[[  1, -20],\n [3.5,   4]]");
  CHECK(text(AnyView(Tensor<std::uint8_t>({2}, {65, 7}))) == "[65,  7]");
  CHECK(text(AnyView(counting({2000}))) == "[   0,    1,    2, ..., 1997, 1998, 1999]");
}

TEMPLATE_TEST_CASE("npy files keep every type", "", float, double, half, std::int8_t, std::uint8_t, std::int32_t,
                   std::int64_t) {
  const TemporaryFolder folder;
  const std::string path = folder.path() + "/t.npy";
  for (const Shape& shape : {Shape{}, Shape{0, 3}, Shape{5}, Shape{2, 3, 4}}) {
    const Tensor<TestType> tensor = Random(2).tensor<TestType>(shape, 0, 100);
    save_npy(path, tensor);
    CHECK(same_bits(load_npy<TestType>(path), tensor));
  }
}

TEST_CASE("npy files open in either byte order and memory order") {
  const TemporaryFolder folder;
  const auto load = [&](const std::string& contents) { return load_npy(folder.write("t.npy", contents)); };
  CHECK(
      load(npy_file("{'descr': '>i4', 'fortran_order': False, 'shape': (1,), }", {0, 0, 1, 2})).as<std::int32_t>()[0] ==
      258);
  const auto by_columns = load(npy_file("{'descr': '|u1', 'fortran_order': True, 'shape': (2, 2), }", {1, 2, 3, 4}));
  CHECK(values_of(by_columns.view<std::uint8_t>()) == std::vector<std::uint8_t>{1, 3, 2, 4});
  CHECK_ERROR(by_columns.view<float>(), "holds uint8, not float32");
  CHECK_ERROR(load(npy_file("{'descr': '<f4', 'fortran_order': False, 'shape': (999999999,), }", "abcd")), "cut off");
  CHECK_ERROR(load(npy_file("{'descr': '<c8', 'fortran_order': False, 'shape': (), }", "")), "'c8'");
  CHECK_ERROR(load("a,b\n1,2\n3,4\n5,6"), "not a .npy file");
  CHECK_ERROR(load_npy(folder.path() + "/absent.npy"), "absent.npy");
  CHECK_ERROR(save_npy(folder.path() + "/no/folder.npy", counting({1})), "cannot write");
}

}  // namespace
}  // namespace test
