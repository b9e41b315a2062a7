// What test_c.py runs: `c-interface CASE [MODEL]`. It is C99, as a user's program would be.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/tenon.h>

static void expect(int holds, int line, const char* said) {
  if (holds) return;
  fprintf(stderr, "line %d failed: %s\n", line, said);
  exit(1);
}
static void expect_ok(tenon_status status, int line) { expect(status.code == TENON_OK, line, status.message); }
static void expect_refusal(tenon_status status, const char* words, int line) {
  expect(status.code == TENON_FAILED && strstr(status.message, words), line, status.message);
}
#define CHECK(condition) expect(condition, __LINE__, #condition)
#define OK(call) expect_ok(call, __LINE__)
#define REFUSED(call, words) expect_refusal(call, words, __LINE__)

/// It alone keeps its context and its model alive.
static tenon_network* network_of(tenon_model* model) {
  const tenon_context_options options = {.struct_size = sizeof options, .threads = 1};
  tenon_context* context = NULL;
  tenon_network* network = NULL;
  OK(tenon_context_create(&options, &context));
  OK(tenon_network_create(context, model, &network));
  tenon_context_free(context);
  tenon_model_free(model);
  return network;
}

static tenon_model* from_memory(const char* path) {
  static char bytes[1 << 16];
  FILE* file = fopen(path, "rb");
  CHECK(file != NULL);
  const size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  tenon_model* model = NULL;
  OK(tenon_model_load_memory(bytes, size, NULL, &model));
  memset(bytes, 0, size);
  return model;
}

/// The model gives y = relu(x) and z = -x, for an x of [rows, 3].
static void runs(const char* path) {
  tenon_model* model = from_memory(path);
  tenon_model_info info = {.struct_size = sizeof info};
  tenon_port port = {.struct_size = sizeof port};
  OK(tenon_model_describe(model, &info));
  CHECK(info.input_count == 1 && info.output_count == 2 && info.property_count == 1);
  CHECK(strcmp(info.keys[0], "author") == 0 && strcmp(info.values[0], "Zo\xc3\xab") == 0);
  OK(tenon_model_input(model, 0, &port));
  CHECK(strcmp(port.name, "x") == 0 && port.type == TENON_FLOAT32 && port.rank == 2 && port.shape[0] == -1);
  REFUSED(tenon_model_output(model, 2, &port), "no output 2");
  tenon_network* network = network_of(model);

  float columns[] = {1, -4, -2, 5, 3, -6}, y[6], z[6];
  const int64_t shape[] = {2, 3}, strides[] = {1, 2};
  tenon_tensor x = {columns, TENON_FLOAT32, 2, shape, strides, "x"};
  const tenon_tensor outputs[] = {{y, TENON_FLOAT32, 2, shape, NULL, NULL}, {z, TENON_FLOAT32, 2, shape, NULL, NULL}};
  OK(tenon_network_run_into(network, NULL, &x, 1, outputs, 2));
  CHECK(y[0] == 1 && y[1] == 0 && y[2] == 3 && y[4] == 5 && z[1] == 2 && z[5] == 6);
  REFUSED(tenon_network_run_into(network, NULL, &x, 1, outputs, 1), "2");

  tenon_plan* plan = NULL;
  tenon_step step = {.struct_size = sizeof step};
  OK(tenon_plan_create(network, &x, 1, &plan));
  OK(tenon_plan_step(plan, 0, &step));
  OK(tenon_plan_output(plan, 1, &port));
  CHECK(strcmp(step.operations, "Relu") == 0 && strcmp(step.device, "cpu") == 0 && port.shape[0] == 2);
  tenon_plan_free(plan);

  tenon_results* results = NULL;
  x.name = "image";
  REFUSED(tenon_network_run(network, NULL, &x, 1, &results), "image");
  x.name = NULL;
  x.data = NULL;
  REFUSED(tenon_network_run(network, NULL, &x, 1, &results), "null");
  x.data = columns;
  OK(tenon_network_run(network, NULL, &x, 1, &results));
  tenon_network_free(network);
  tenon_tensor second;
  OK(tenon_results_get(results, 1, &second));
  CHECK(strcmp(second.name, "z") == 0 && second.shape[1] == 3 && ((const float*)second.data)[5] == 6);
  REFUSED(tenon_results_get(results, 2, &second), "2");
  tenon_results_free(results);
}

static float total_after(const tenon_network* network, tenon_state* state, float addend) {
  float total = 0;
  const int64_t one = 1;
  const tenon_tensor x = {&addend, TENON_FLOAT32, 1, &one, NULL, NULL},
                     y = {&total, TENON_FLOAT32, 1, &one, NULL, NULL};
  OK(tenon_network_run_into(network, state, &x, 1, &y, 1));
  return total;
}

/// The model adds its input to a variable, and gives that.
static void state(const char* path) {
  tenon_network *network = network_of(from_memory(path)), *other = network_of(from_memory(path));
  tenon_state* stream = NULL;
  OK(tenon_state_create(network, &stream));
  CHECK(total_after(network, stream, 2) == 2);
  CHECK(total_after(network, NULL, 7) == 7);
  CHECK(total_after(network, stream, 3) == 5);
  OK(tenon_state_reset(stream));
  CHECK(total_after(network, stream, 4) == 4);
  REFUSED(tenon_network_run_into(other, stream, NULL, 0, NULL, 0), "another network");
  tenon_network_free(network);
  tenon_network_free(other);
  tenon_state_free(stream);
}

static void preprocessing(void) {
  tenon_context* context = NULL;
  OK(tenon_context_create(NULL, &context));
  const uint8_t levels[] = {0, 10, 20, 30, 40, 50, 60, 70, 80};
  uint8_t crop[4];
  double to_frame[6];
  const int64_t shape[] = {1, 1, 2, 2};
  const tenon_tensor input = {crop, TENON_UINT8, 4, shape, NULL, NULL};
  const tenon_frame frame = {
      .struct_size = sizeof frame, .pixels = levels, .height = 3, .width = 3, .format = TENON_GRAY};
  tenon_preprocess_options options = {.struct_size = sizeof options};
  REFUSED(tenon_preprocess(context, &frame, &options, &input, NULL), "tenon_preprocess_defaults");

  OK(tenon_preprocess_defaults(NULL, &options));
  options.channels = TENON_GRAY;
  options.bar_level = 255;
  const float past_the_right_edge[] = {2, 1, 2, 2};
  memcpy(options.region, past_the_right_edge, sizeof options.region);
  OK(tenon_preprocess(context, &frame, &options, &input, to_frame));
  CHECK(crop[0] == 50 && crop[1] == 255 && crop[2] == 80 && crop[3] == 255);
  CHECK(to_frame[0] == 1 && to_frame[2] == 2 && to_frame[5] == 1);

  options.region[0] = 1;
  options.angle = 3.14159265F;
  OK(tenon_preprocess(context, &frame, &options, &input, to_frame));
  CHECK(crop[0] == 80 && crop[1] == 70 && crop[2] == 50 && crop[3] == 40 && fabs(to_frame[2] - 3) < 1e-5);
  tenon_context_free(context);
}

static void mistakes(void) {
  tenon_context* context = NULL;
  tenon_model* model = (tenon_model*)&context;
  REFUSED(tenon_model_load("no such file.onnx", NULL, &model), "no such file.onnx");
  CHECK(model == NULL);
  REFUSED(tenon_model_load(NULL, NULL, &model), "'path' is a null pointer");
  REFUSED(tenon_model_load_memory("not a model", 11, NULL, &model), "ONNX");
  REFUSED(tenon_context_create(NULL, NULL), "null pointer");
  REFUSED(tenon_state_reset(NULL), "'state' is a null pointer");
  tenon_network_free(NULL);

  struct {
    tenon_context_options known;
    int64_t of_a_later_release;
  } options;
  memset(&options, 0, sizeof options);
  REFUSED(tenon_context_create(&options.known, &context), "struct_size");
  options.known.struct_size = sizeof options;
  options.of_a_later_release = 1;
  REFUSED(tenon_context_create(&options.known, &context), "does not know");
  options.of_a_later_release = 0;
  options.known.precision = (tenon_precision)9;
  REFUSED(tenon_context_create(&options.known, &context), "9 is no tenon_precision");
  options.known.precision = TENON_FP32;
  options.known.device = "abacus";
  REFUSED(tenon_context_create(&options.known, &context), "abacus");
  options.known.device = NULL;
  options.known.threads = 3;
  OK(tenon_context_create(&options.known, &context));

  tenon_context_info info = {.struct_size = sizeof info};
  OK(tenon_context_describe(context, &info));
  CHECK(strcmp(info.device, "cpu") == 0 && info.threads == 3);
  tenon_context_free(context);
}

int main(int argc, char** argv) {
  if (argc == 3 && strcmp(argv[1], "runs") == 0) {
    runs(argv[2]);
  } else if (argc == 3 && strcmp(argv[1], "state") == 0) {
    state(argv[2]);
  } else if (argc == 2 && strcmp(argv[1], "preprocessing") == 0) {
    preprocessing();
  } else if (argc == 2 && strcmp(argv[1], "mistakes") == 0) {
    mistakes();
  } else {
    return 2;
  }
  puts(tenon_version());
  return 0;
}
