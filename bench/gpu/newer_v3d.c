// Mesa's stand-in for the Raspberry Pi's kernel driver poses as an old chip, and lacks parameters that V3DV asks for.
// Preloaded before it, this answers those, and poses as the chip that V3D_GPU_ID names: 71 is that of the Pi 5.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

enum { get_parameter = 0x6444 };
enum { core_identity = 4, core_revision = 5, has_tfu = 7, has_cache_flush = 9, has_multisync = 11, has_cpu_queue = 12 };

struct Parameter {
  uint32_t which, padding;
  uint64_t value;
};

int ioctl(int file, unsigned long request, void* argument) {
  int (*const next)(int, unsigned long, void*) = dlsym(RTLD_NEXT, "ioctl");
  if ((request & 0xFFFF) != get_parameter) return next(file, request, argument);
  struct Parameter* const parameter = argument;
  const uint32_t which = parameter->which;
  if (which >= has_tfu) {
    parameter->value = which <= has_cache_flush || which == has_multisync || which == has_cpu_queue;
    return 0;
  }
  const int status = next(file, request, argument);
  const uint64_t chip = strtoul(getenv("V3D_GPU_ID"), NULL, 10);
  if (which == core_identity) parameter->value = (parameter->value & 0xFFFFFF) | chip / 10 << 24;
  if (which == core_revision) parameter->value = (parameter->value & ~UINT64_C(15)) | chip % 10;
  return status;
}
