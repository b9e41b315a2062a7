// Tenon behind a C interface, so that runtimes.py can time it in one process with its peers.
// An error ends the process with its message.
#include <nlohmann/json.hpp>

#include "limits.hpp"
#include "turns.hpp"

namespace {

/// A model with one float input and one float output. Open extents are 1.
struct Session {
  Session(const tenon::Context& context, const char* path) : network(context, tenon::load_model(path)) {
    tenon::Shape shape = *network.inputs().at(0).shape;
    for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = std::abs(shape[axis]);
    plan = network.plan({shape});
  }

  tenon::TensorView<const float> input(const float* data) const { return {data, *plan.inputs[0].shape}; }

  tenon::Network network;
  tenon::PlanSummary plan;
  std::string report;
};

}  // namespace

extern "C" {

void* tenon_context(int threads) { return new tenon::Context("cpu", threads); }
const char* tenon_isa(const void* context) { return static_cast<const tenon::Context*>(context)->isa().c_str(); }

double tenon_multiply_add(const void* context) {
  return tenon::detail::multiply_add_at_peak(*static_cast<const tenon::Context*>(context));
}
void tenon_read(const void* context, const float* values, std::int64_t count) {
  tenon::detail::read_at_peak(*static_cast<const tenon::Context*>(context), values, count);
}

void* tenon_open(const void* context, const char* path) {
  return new Session(*static_cast<const tenon::Context*>(context), path);
}
void tenon_close(void* session) { delete static_cast<Session*>(session); }

void tenon_run(const void* opened, const float* input, float* output) {
  const auto& session = *static_cast<const Session*>(opened);
  const tenon::TensorView<float> target(output, *session.plan.outputs.at(0).shape);
  session.network.run_into({target}, {session.input(input)});
}

/// A JSON list of the steps, with their median times. It lasts until the next call.
const char* tenon_profile(void* opened, const float* input, int runs) {
  auto& session = *static_cast<Session*>(opened);
  const tenon::PlanSummary& plan = session.plan;
  std::vector<std::vector<double>> times(plan.steps.size());
  for (int run = 0; run < runs; ++run) {
    const std::vector<double> seconds = session.network.time_steps({session.input(input)});
    for (std::size_t i = 0; i < times.size(); ++i) times[i].push_back(seconds[i]);
  }
  nlohmann::json steps;
  for (std::size_t i = 0; i < times.size(); ++i) {
    const tenon::PlanSummary::Step& step = plan.steps[i];
    steps.push_back({{"name", step.name},
                     {"algorithm", step.algorithm},
                     {"shape", tenon::detail::text(step.output_shape)},
                     {"macs", step.macs},
                     {"bytes", step.bytes},
                     {"seconds", bench::median(times[i])}});
  }
  return (session.report = steps.dump()).c_str();
}

}  // extern "C"
