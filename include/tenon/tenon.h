/// @file
/// Tenon's C interface, in C99. Link `tenon::c`, which is `-ltenon_c`.
///
/// - Every call that can fail returns a tenon_status, and no exception leaves it.
/// - A handle keeps alive whatever it was made from, so handles can be freed in any order. Freeing null does nothing.
/// - Any number of threads may use a handle at once. Only a tenon_state takes one run at a time.
/// - A struct that starts with `struct_size` may grow in later releases. Zero it, and set that field to its `sizeof`.
///   A pointer to options may be null, for the defaults.
/// - Text is UTF-8. Text and lists that a handle gives last as long as that handle.
#ifndef TENON_TENON_H
#define TENON_TENON_H

// NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C
#include <stddef.h>
#include <stdint.h>

/// @cond
#if defined(_WIN32) && defined(TENON_BUILDING_C)
#define TENON_EXPORT __declspec(dllexport)
#elif defined(__GNUC__)
#define TENON_EXPORT __attribute__((visibility("default")))
#else
#define TENON_EXPORT
#endif
/// @endcond

#ifdef __cplusplus
extern "C" {
#endif

/// How a call ended.
typedef enum tenon_code {
  TENON_OK,      ///< it did what was asked
  TENON_FAILED,  ///< the message says why
} tenon_code;

/// What every call returns.
typedef struct tenon_status {
  tenon_code code;      ///< TENON_OK is 0
  const char* message;  ///< the cause and its remedy, or "". It lasts until this thread's next failure.
} tenon_status;

typedef struct tenon_context tenon_context;  ///< A device and its threads.
typedef struct tenon_model tenon_model;      ///< Layers and weights, for no device in particular.
typedef struct tenon_network tenon_network;  ///< A model that is ready to run on one device.
typedef struct tenon_state tenon_state;      ///< What a model's variables and recurrent layers carry from run to run.
typedef struct tenon_results tenon_results;  ///< Outputs in memory of Tenon's own.
typedef struct tenon_plan tenon_plan;        ///< What a network runs where, for one set of input shapes.

/// The release, as in "0.2.0".
TENON_EXPORT const char* tenon_version(void);

/// The type of a tensor's elements. Booleans are TENON_UINT8.
typedef enum tenon_type {
  TENON_FLOAT32,
  TENON_FLOAT64,
  TENON_FLOAT16,
  TENON_INT8,
  TENON_UINT8,
  TENON_INT32,
  TENON_INT64,
  TENON_INT16,
  TENON_UINT16,
} tenon_type;

/// A tensor in the caller's memory, which is not copied.
typedef struct tenon_tensor {
  void* data;              ///< the first element, aligned to its type. That of an input is only read.
  tenon_type type;         ///< of the elements
  size_t rank;             ///< how many axes it has
  const int64_t* shape;    ///< an extent for each, outermost first
  const int64_t* strides;  ///< in elements, or null for dense rows. An output of a network must be dense.
  const char* name;        ///< of an input, or null to go by its position
} tenon_tensor;

/// The arithmetic of a network: see tenon::Precision.
typedef enum tenon_precision { TENON_FP32, TENON_FP16, TENON_BF16, TENON_ANY16 } tenon_precision;

/// The settings of tenon_context_create(). Zero is each one's default.
typedef struct tenon_context_options {
  size_t struct_size;         ///< its `sizeof`
  const char* device;         ///< "cpu", which null means too, "gpu", "opencl", "vulkan" or "auto"
  int threads;                ///< 0 means the fast cores that this process may use
  tenon_precision precision;  ///< a device refuses one that it lacks
  int allow_cpu_fallback;     ///< unless 0, a layer that the GPU lacks runs on the CPU. The plan shows which do.
  const char* cores;          ///< keeps the work on "big" or "little" cores, or on a list such as "4-7"
  const char* cache_dir;      ///< for a GPU's compiled kernels. An app on a phone should give its caches folder.
  int64_t memory_budget;      ///< the most bytes that a network takes, or 0 for no limit
} tenon_context_options;

/// What a context has opened.
typedef struct tenon_context_info {
  size_t struct_size;         ///< its `sizeof`
  const char* device;         ///< as in "cpu" or "vulkan:0"
  const char* isa;            ///< the instruction set of the CPU's kernels
  const char* gpu_name;       ///< or ""
  int threads;                ///< that the CPU's work may use
  tenon_precision precision;  ///< in use. It is never TENON_ANY16.
} tenon_context_info;

/// Opens a device. It fails if that is not there: a request is never quietly met by another.
TENON_EXPORT tenon_status tenon_context_create(const tenon_context_options* options, tenon_context** context);
/// Fills in `info`.
TENON_EXPORT tenon_status tenon_context_describe(const tenon_context* context, tenon_context_info* info);
/// Lets go of a context.
TENON_EXPORT void tenon_context_free(tenon_context* context);

/// The settings of tenon_model_load(). Zero is each one's default.
typedef struct tenon_load_options {
  size_t struct_size;          ///< its `sizeof`
  const char* const* outputs;  ///< tensors or layers to give in place of the model's own outputs
  size_t output_count;         ///< how many
  const char* weights;         ///< the path of a Darknet cfg's weights, if they are not beside it
  const char* bundled_model;   ///< which model of a MediaPipe .task bundle to open
  int64_t max_bytes;           ///< the most memory that the file may ask for; by default 8 GB
} tenon_load_options;

/// How much of each thing a model has.
typedef struct tenon_model_info {
  size_t struct_size;         ///< its `sizeof`
  size_t input_count;         ///< for tenon_model_input()
  size_t output_count;        ///< for tenon_model_output()
  size_t label_count;         ///< 0 if the file does not name its classes
  const char* const* labels;  ///< the name of each class, with the bytes that the file has
  size_t property_count;      ///< of the file's own metadata
  const char* const* keys;    ///< of each property
  const char* const* values;  ///< likewise
} tenon_model_info;

/// An input or an output.
typedef struct tenon_port {
  size_t struct_size;    ///< its `sizeof`
  const char* name;      ///< as in the file
  tenon_type type;       ///< of its elements
  size_t rank;           ///< 0 if there is no shape
  const int64_t* shape;  ///< with -1 for an extent that can change. Null if the model does not even give the rank.
  float scale;           ///< a quantised value q stands for scale * (q - zero_point). 0 if the file does not say.
  int zero_point;        ///< see `scale`
} tenon_port;

/// Reads an ONNX file, a TFLite file or a Darknet cfg.
TENON_EXPORT tenon_status tenon_model_load(const char* path, const tenon_load_options* options, tenon_model** model);
/// The same for ONNX or TFLite in memory, which is not needed afterwards.
TENON_EXPORT tenon_status tenon_model_load_memory(const void* bytes, size_t size, const tenon_load_options* options,
                                                  tenon_model** model);
/// Fills in `info`.
TENON_EXPORT tenon_status tenon_model_describe(const tenon_model* model, tenon_model_info* info);
/// Fills in `port`.
TENON_EXPORT tenon_status tenon_model_input(const tenon_model* model, size_t position, tenon_port* port);
/// Fills in `port`. For the extents that follow from the inputs, see tenon_plan_output().
TENON_EXPORT tenon_status tenon_model_output(const tenon_model* model, size_t position, tenon_port* port);
/// Lets go of a model.
TENON_EXPORT void tenon_model_free(tenon_model* model);

/// Makes a model ready to run. One with fixed shapes is planned at once.
TENON_EXPORT tenon_status tenon_network_create(const tenon_context* context, const tenon_model* model,
                                               tenon_network** network);
/// Writes the outputs, in the model's order, into the caller's memory. Without a `state`, a model that keeps one starts
/// from its initial state.
TENON_EXPORT tenon_status tenon_network_run_into(const tenon_network* network, tenon_state* state,
                                                 const tenon_tensor* inputs, size_t input_count,
                                                 const tenon_tensor* outputs, size_t output_count);
/// The same into new memory, as for outputs whose shapes depend on the data.
TENON_EXPORT tenon_status tenon_network_run(const tenon_network* network, tenon_state* state,
                                            const tenon_tensor* inputs, size_t input_count, tenon_results** results);
/// Lets go of a network.
TENON_EXPORT void tenon_network_free(tenon_network* network);

/// Describes one output, which is dense.
TENON_EXPORT tenon_status tenon_results_get(const tenon_results* results, size_t position, tenon_tensor* tensor);
/// Frees all the outputs.
TENON_EXPORT void tenon_results_free(tenon_results* results);

/// The initial state, for one stream of inputs. A run that fails leaves it as it was.
TENON_EXPORT tenon_status tenon_state_create(const tenon_network* network, tenon_state** state);
/// Goes back to the initial state.
TENON_EXPORT tenon_status tenon_state_reset(tenon_state* state);
/// Frees a state.
TENON_EXPORT void tenon_state_free(tenon_state* state);

/// A plan as a whole.
typedef struct tenon_plan_info {
  size_t struct_size;     ///< its `sizeof`
  size_t step_count;      ///< for tenon_plan_step()
  int64_t peak_bytes;     ///< of the weights and one run
  const char* choice;     ///< for the device "auto": where it runs, and why. Otherwise "".
  const char* precision;  ///< a sentence on its arithmetic, or "" for plain float
  const char* caveat;     ///< a sentence on what it had to guess or leave out, or ""
} tenon_plan_info;

/// One kernel, which may do the work of several layers.
typedef struct tenon_step {
  size_t struct_size;      ///< its `sizeof`
  const char* name;        ///< of its first layer
  const char* operations;  ///< the type of each layer, as in "Conv+Relu"
  const char* device;      ///< where it runs
  const char* algorithm;   ///< how, in a few words
  int64_t macs;            ///< multiply-adds
} tenon_step;

/// Plans for inputs of these shapes, in the model's order, or with a count of 0 for the model's own. Only their `rank`
/// and `shape` are read.
TENON_EXPORT tenon_status tenon_plan_create(const tenon_network* network, const tenon_tensor* inputs,
                                            size_t input_count, tenon_plan** plan);
/// Fills in `info`.
TENON_EXPORT tenon_status tenon_plan_describe(const tenon_plan* plan, tenon_plan_info* info);
/// Fills in `step`. They are in the order in which they run.
TENON_EXPORT tenon_status tenon_plan_step(const tenon_plan* plan, size_t position, tenon_step* step);
/// Fills in `port`, with the shape that these inputs give.
TENON_EXPORT tenon_status tenon_plan_output(const tenon_plan* plan, size_t position, tenon_port* port);
/// Frees a plan.
TENON_EXPORT void tenon_plan_free(tenon_plan* plan);

/// How a frame holds its pixels: see tenon::PixelFormat.
typedef enum tenon_pixel_format {
  TENON_RGB,
  TENON_BGR,
  TENON_RGBA,
  TENON_BGRA,
  TENON_GRAY,
  TENON_NV12,
  TENON_NV21,
  TENON_YUYV,
  TENON_I420,
  TENON_YV12,
} tenon_pixel_format;

/// How YUV maps to RGB: see tenon::YuvColors.
typedef enum tenon_yuv { TENON_BT601, TENON_BT601_FULL, TENON_BT709, TENON_BT709_FULL } tenon_yuv;

/// What to do when a frame and an input have different proportions: see tenon::Fit.
typedef enum tenon_fit { TENON_STRETCH, TENON_CROP, TENON_LETTERBOX } tenon_fit;

/// A camera's frame, with 8 bits for each component.
typedef struct tenon_frame {
  size_t struct_size;         ///< its `sizeof`
  const void* pixels;         ///< the first plane's top row
  int64_t height;             ///< in pixels
  int64_t width;              ///< in pixels
  tenon_pixel_format format;  ///< how they are held
  tenon_yuv yuv;              ///< for a format in YUV
  int64_t row_bytes;          ///< from one row to the next, or 0 if there is no gap
  const void* chroma;         ///< the second plane, or null if it follows the first
  const void* second_chroma;  ///< the third plane, or null if it follows the second
  int64_t chroma_row_bytes;   ///< of both, or 0 to follow from `row_bytes`
} tenon_frame;

/// Each value of the input is (level - mean) * scale. Start from tenon_preprocess_defaults(), since zero is no default
/// here.
typedef struct tenon_preprocess_options {
  size_t struct_size;           ///< its `sizeof`
  tenon_fit fit;                ///< for the frame or its region
  int antialias;                ///< unless 0, as Pillow does; otherwise as OpenCV does
  float mean[3];                ///< for each channel
  float scale[3];               ///< for each channel
  tenon_pixel_format channels;  ///< of the input: TENON_RGB, TENON_BGR or TENON_GRAY
  int channels_last;            ///< unless 0, the input is [1, H, W, C]; otherwise [1, C, H, W]
  float bar_level;              ///< of a letterbox, and outside the frame
  float quantized_scale;        ///< for an input of TENON_UINT8 or TENON_INT8, as in its tenon_port
  int zero_point;               ///< likewise
  float region[4];  ///< the left, top, width and height to take, which may cross the edge. All 0 takes the whole frame.
  float angle;      ///< turns the region clockwise around its centre, in radians
} tenon_preprocess_options;

/// Fills in `options` as the model's file says, which fails if it does not. A null `model` gives RGB from 0 to 1.
TENON_EXPORT tenon_status tenon_preprocess_defaults(const tenon_model* model, tenon_preprocess_options* options);
/// Crops, resizes, converts the colours and normalises, into `input`, whose shape gives the size. Unless `to_frame` is
/// null, it gets six numbers m: the input's point (x, y) is the frame's (m0 x + m1 y + m2, m3 x + m4 y + m5).
TENON_EXPORT tenon_status tenon_preprocess(const tenon_context* context, const tenon_frame* frame,
                                           const tenon_preprocess_options* options, const tenon_tensor* input,
                                           double* to_frame);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*,readability-identifier-naming)

#endif
