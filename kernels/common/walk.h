// How the kernels that work element by element find their places in tensors of any arrangement. Nothing about a shape is
// compiled into them, so a new size needs no new kernel.

STRUCT(Loop) {
  int4 strides;  // in out0, in0, in1 and in2
  int extent;
  int source_extent, is_listed, unused;  // for copies
};

STRUCT(Walk) {
  Loop loops[8];  // innermost first
  int4 offsets;
  int depth, threads;
  int wide, unused;  // if wide, the innermost loop counts quads. An input may also repeat along it.
};

// Runs `visit` with each `loop` of `p.walk`, and this thread's `position` in it.
#define FOR_EACH_LOOP(visit)                                                  \
  if (GLOBAL_ID >= p.walk.threads) return;                                    \
  uint rest = TO_UINT(GLOBAL_ID);                                             \
  FOR_UP_TO(8, level, p.walk.depth) {                                         \
    const Loop loop = p.walk.loops[level];                                    \
    uint outer = 0u;                                                          \
    if (level + 1 < p.walk.depth) outer = rest / TO_UINT(loop.extent);        \
    const int position = TO_INT(rest) - TO_INT(outer) * loop.extent;          \
    rest = outer;                                                             \
    visit;                                                                    \
  }

// Declares this thread's positions in the four buffers.
#define FIND_PLACES(at)     \
  int4 at = p.walk.offsets; \
  FOR_EACH_LOOP(at += position * loop.strides)
