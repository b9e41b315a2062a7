// Classifies a photo from C, with a model whose file says how its pixels are scaled, and says what ran where.
#include <stb_image.h>
#include <stdio.h>
#include <stdlib.h>
#include <tenon/tenon.h>

static void check(tenon_status status) {
  if (status.code == TENON_OK) return;
  fprintf(stderr, "%s\n", status.message);
  exit(1);
}

/// One value of a tensor of floats or of bytes. Quantised values are in the order of what they stand for.
static float value_of(const tenon_tensor* tensor, int64_t position) {
  if (tensor->type == TENON_UINT8) return ((const uint8_t*)tensor->data)[position];
  if (tensor->type == TENON_INT8) return ((const int8_t*)tensor->data)[position];
  return ((const float*)tensor->data)[position];
}

static void print_plan(const tenon_network* network, const tenon_tensor* input) {
  tenon_plan* plan = NULL;
  check(tenon_plan_create(network, input, 1, &plan));
  tenon_plan_info info = {.struct_size = sizeof info};
  check(tenon_plan_describe(plan, &info));
  for (size_t i = 0; i < info.step_count; ++i) {
    tenon_step step = {.struct_size = sizeof step};
    check(tenon_plan_step(plan, i, &step));
    printf("%s on %s: %s\n", step.operations, step.device, step.algorithm);
  }
  tenon_plan_free(plan);
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: classify-in-c MODEL PHOTO\n");
    return 2;
  }
  tenon_context* context = NULL;
  tenon_model* model = NULL;
  tenon_network* network = NULL;
  check(tenon_context_create(NULL, &context));
  check(tenon_model_load(argv[1], NULL, &model));
  check(tenon_network_create(context, model, &network));

  tenon_port port = {.struct_size = sizeof port};
  check(tenon_model_input(model, 0, &port));
  if (port.rank != 4 || port.shape[1] < 1 || port.shape[2] < 1 || port.shape[3] < 1)
    check((tenon_status){TENON_FAILED, "the model must take pictures of one size"});
  const int64_t shape[] = {1, port.shape[1], port.shape[2], port.shape[3]};
  const tenon_tensor input = {
      calloc((size_t)(shape[1] * shape[2] * shape[3]), sizeof(float)), port.type, 4, shape, NULL, NULL};

  int width = 0, height = 0, channels = 0;
  stbi_uc* pixels = stbi_load(argv[2], &width, &height, &channels, 3);
  if (!pixels) check((tenon_status){TENON_FAILED, "the photo cannot be read"});
  const tenon_frame frame = {
      .struct_size = sizeof frame, .pixels = pixels, .height = height, .width = width, .format = TENON_RGB};
  tenon_preprocess_options options = {.struct_size = sizeof options};
  check(tenon_preprocess_defaults(model, &options));
  check(tenon_preprocess(context, &frame, &options, &input, NULL));

  tenon_results* results = NULL;
  tenon_tensor scores;
  check(tenon_network_run(network, NULL, &input, 1, &results));
  check(tenon_results_get(results, 0, &scores));
  int64_t count = 1, best = 0;
  for (size_t axis = 0; axis < scores.rank; ++axis) count *= scores.shape[axis];
  for (int64_t i = 1; i < count; ++i) best = value_of(&scores, i) > value_of(&scores, best) ? i : best;

  tenon_model_info info = {.struct_size = sizeof info};
  check(tenon_model_describe(model, &info));
  print_plan(network, &input);
  printf("class %d %s\n", (int)best, (size_t)best < info.label_count ? info.labels[best] : "");

  tenon_results_free(results);
  stbi_image_free(pixels);
  free(input.data);
  tenon_network_free(network);
  tenon_model_free(model);
  tenon_context_free(context);
  return 0;
}
