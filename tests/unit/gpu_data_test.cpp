// Data that stays on the device: tensors, the runs of networks, and frames.
#include <tenon/opencl.hpp>
#include <tenon/vulkan.hpp>

#include "gpu_support.hpp"

namespace test {
namespace {

TEST_CASE("a chain of operations pays for one upload and one download", "[.gpu]") {
  Random random(92);
  const Matrix<float> pixels = random.tensor({5, 20}), first = random.tensor({20, 9}), second = random.tensor({9, 3});
  const Matrix<float> expected = softmax(relu(pixels * first) * second);
  for (const Context& context : {gpu(), Context("cpu")}) {
    const auto w1 = first.to(context), w2 = second.to(context);
    const GpuActivity before = context.gpu_activity();
    const Matrix<float> scores = softmax(relu(pixels.to(context) * w1) * w2).to_host();
    CHECK(relative_error(scores, expected) < 1e-5);
    const Index transfers = context.device() == "cpu" ? 0 : 1;
    CHECK(context.gpu_activity().uploads - before.uploads == transfers);
    CHECK(context.gpu_activity().downloads - before.downloads == transfers);
  }
}

TEST_CASE("device tensors have views, and mix with host tensors and scalars", "[.gpu]") {
  Random random(93);
  const auto x = random.tensor({1, 4, 6, 6}), weights = random.tensor({8, 4, 3, 3}), bias = random.tensor({8});
  const auto there = x.to(gpu());
  CHECK(same_bits(there.slice(2, 1, 5, 2).transpose().to_host(), x.slice(2, 1, 5, 2).transpose()));
  CHECK(same_bits(there.transpose().reshape({4, -1}).to_host(), Tensor<float>(x.transpose()).reshape({4, -1})));
  CHECK(relative_error((2 * there - x / 4).to_host(), 1.75 * x) < 1e-6);
  CHECK(same_bits(argmax(there, 1).to_host(), argmax(x, 1)));
  CHECK(same_bits(Tensor<float>({0, 3}).to(gpu()).to_host(), Tensor<float>({0, 3})));

  const Tensor<float> expected = max_pool(reference(), conv2d(reference(), x, weights, bias));
  CHECK(relative_error(max_pool(conv2d(there, weights.to(gpu()), bias)).to_host(), expected) < 1e-5);
  CHECK(relative_error(max_pool(gpu(), prepare_conv2d(gpu(), x.shape(), weights, bias).run(there)).to_host(),
                       expected) < 1e-5);
  Tensor<float> into(x.shape());
  negate_into(gpu(), into, there);
  CHECK(into == -x);

  CHECK_ERROR(relu(Context("cpu"), there), "move it with to_host()");
  CHECK_ERROR(there + x.to(Context("cpu")), "another context");
  CHECK_ERROR(matmul(gpu(), Matrix<double>(2, 2), Matrix<double>(2, 2)), "does not compute on float64");
}

TEST_CASE("device tensors have rows, casts, single elements, updates and printing", "[.gpu]") {
  for (const Context& context : {gpu(), Context("cpu")}) {
    const Matrix<float> host{{1.5F, -2, 3}, {4, 5, 300}};
    DeviceMatrix<float> m = host.to(context);
    const DeviceMatrix<float> first_row = m.row(0);
    CHECK(values_of(m.col(2).to_host()) == Floats{3, 300});
    CHECK(values_of((m.block(0, 0, 2, 2) * m.block(0, 1, 2, 2)).to_host()) == Floats{-13, -595.5F, 17, 1512});
    CHECK(values_of(m.select(0, 1).to_host()) == Floats{4, 5, 300});
    CHECK((m.at(1, 2) == 300 && sum(m).item() == 311.5F));
    CHECK_ERROR(m.item(), "needs a single element");
    CHECK(error_from([&] { m.at(2, 0); }) == error_from([&] { host.at(2, 0); }));
    CHECK_ERROR(m.at(1), "needs 2 indices");

    const DeviceMatrix<std::uint8_t> bytes = cast<std::uint8_t>(m);
    CHECK(bytes.to_host() == Matrix<std::uint8_t>{{1, 0, 3}, {4, 5, 255}});
    CHECK(bytes.row(1).slice(1, 1, 3).to_host() == Matrix<std::uint8_t>{{5, 255}});
    CHECK(dequantize(context, quantize<std::int8_t>(context, first_row, {0.5F, 1}), {0.5F, 1}).to_host() ==
          host.block(0, 0, 1, 3));

    CHECK(transfers_in(context, [&] { m += first_row; }) == Shape{0, 0});
    ((m *= 2.0F) -= 1.0F) /= 2.0F;
    m *= Matrix<float>::identity(3).to(context);
    CHECK(values_of(m.to_host()) == Floats{2.5F, -4.5F, 5.5F, 5, 2.5F, 302.5F});
    CHECK(values_of(first_row.to_host()) == Floats{1.5F, -2, 3});
    DeviceMatrix<float> row = first_row;
    CHECK_ERROR(row += m, "the output must be");
    CHECK(text(m) == text(m.to_host()));
  }
}

TEST_CASE("two networks chain on the device with no transfer", "[.gpu]") {
  Random random(110);
  Model head;
  const auto scores = head.input("scores", {1, 4}), offset = head.input("offset", {4});
  head.output("shifted", head.add(scores, offset));
  head.output("shares", head.softmax(scores));
  const Model body = small_network({1, 3, -1, -1});
  const auto shift = random.tensor({4});

  for (const Context& context : {gpu(), Context("cpu")}) {
    const Network first(context, body), second(context, head);
    std::vector<std::pair<DeviceOutputs, Outputs>> runs;
    for (int round = 0; round < 3; ++round) {  // each result outlives the later runs
      const auto frame = random.tensor({2, 9, 11, 3});
      const auto there = frame.to(context), shift_there = shift.to(context);
      const auto view_of = [&](const auto& x) {
        return x.slice(0, 1, 2).slice(2, 0, round == 1 ? 8 : 11).permute({0, 3, 1, 2});
      };
      DeviceOutputs results;
      CHECK(transfers_in(context, [&] {
              results = second.run({{"offset", shift_there}, first.run(view_of(there))});
            }) == Shape{0, 0});
      const Tensor<float> from_host = first.run(view_of(frame));  // in the same arena, on another queue
      CHECK(relative_error(from_host, Network(body).run(view_of(frame))) < 1e-5);
      runs.emplace_back(results, Network(head).run({from_host, shift}));
    }
    for (const auto& [actual, expected] : runs)
      for (const char* name : {"shifted", "shares"})
        CHECK(relative_error(actual[name].to_host(), expected[name]) < 1e-5);

    const auto image = Tensor<float>({1, 3, 8, 8}).to(context);
    CHECK_ERROR(second.run(image), "the model has 2 outputs");
    CHECK_ERROR(first.run<std::int8_t>(image), "is float32, not int8");
    CHECK_ERROR(first.run(image.reshape({3, 8, 8})), "input 'image' must be");
    CHECK_ERROR(runs[0].first[2], "there is no output 2");
    CHECK_ERROR(runs[0].first[0].as<half>(), "holds float32, not float16");
  }
  CHECK_ERROR(Network(gpu(), body).run(Tensor<float>({1, 3, 8, 8}).to(Context("cpu"))), "another context");
}

TEST_CASE("a frame is uploaded once, as bytes, for any number of crops", "[.gpu]") {
  Random random(111);
  for (int round = 0; round < 32; ++round) {
    const auto format = static_cast<PixelFormat>(round % 8);
    const Size2 size(random.between(4, 60), random.between(4, 90));
    const Index row_bytes = round < 16 ? 0 : 4 * size.width + 7;
    const auto pixels = random.tensor<std::uint8_t>({2 * size.height * (4 * size.width + 7)}, 0, 256);
    const Frame frame{pixels.data(), size, format, row_bytes};
    std::vector<std::pair<DeviceTensor<float>, Tensor<float>>> crops;
    const Context context = round % 5 == 4 ? Context("cpu") : gpu();
    const Shape transfers = transfers_in(context, [&] {
      const DeviceFrame there =
          round < 24 ? frame.to(context) : DeviceFrame{pixels.to(context), size, format, row_bytes};
      for (int crop = 0; crop < 3; ++crop) {
        PreprocessOptions options{random.among({Fit::stretch, Fit::crop, Fit::letterbox}),
                                  random.one_in(2),
                                  {10, 120, 200},
                                  {0.01F, -0.02F, 0.03F},
                                  random.among({PixelFormat::rgb, PixelFormat::bgr, PixelFormat::gray}),
                                  random.among({Layout::nchw, Layout::nhwc})};
        options.region = {crop, crop, size.height - crop - random.between(0, 1), size.width - crop};
        const Size2 to(random.between(1, 40), random.between(1, 40));
        crops.emplace_back(preprocess(there, to, options), preprocess(reference(), frame, to, options));
      }
    });
    CAPTURE(round);
    CHECK(transfers == Shape{context.device() == "cpu" ? 0 : 1, 0});
    for (const auto& [actual, expected] : crops) CHECK(relative_error(actual.to_host(), expected) < 1e-5);
  }

  const auto bytes = Tensor<std::uint8_t>({4, 12}).to(gpu());
  CHECK_ERROR(preprocess(DeviceFrame{bytes, {5, 4}}, 2), "needs at least 60 bytes, but has 48");
  CHECK_ERROR(preprocess(DeviceFrame{bytes, {4, 4}, PixelFormat::rgb, 4}, 2), "count bytes, not pixels");
  CHECK_ERROR(preprocess(DeviceFrame{bytes, {4, 4}, PixelFormat::rgb, INT64_MAX}, 2), "needs at least");
  CHECK_ERROR(preprocess(DeviceFrame{bytes.transpose(), {4, 4}}, 2), "must be dense");
  CHECK_ERROR(Preprocessor(gpu(), {4, 4}, PixelFormat::gray, 2).run(DeviceFrame{bytes, {4, 4}}), "in another");
}

TEST_CASE("buffers are shared only with the application's own device", "[.gpu]") {
  const auto x = Tensor<float>({4}).to(gpu());
  CHECK_ERROR(vulkan_buffer_of(x), "not on the application's own vulkan device");
  CHECK_ERROR(opencl_buffer_of(x), "not on the application's own opencl device");
  CHECK_ERROR(opencl_buffer_of(Tensor<float>({4}).to(Context("cpu"))), "the device cpu has no buffers to share");
  CHECK_ERROR(wrap_opencl_buffer<float>(gpu(), nullptr, {4}), "a null handle");
  CHECK_ERROR(context_on(VulkanDevice{}), "one is null");
  if (!is_vulkan()) CHECK_ERROR(context_on(cl_command_queue{}), "not an OpenCL command queue");
}

}  // namespace
}  // namespace test
