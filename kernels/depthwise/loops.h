// The loops of depthwise convolution. A thread computes one quad of channels for PIXELS neighbours in a row.
// in0 is the image, and in1 the weights as [taps, quads * 4], and then the bias.
//
// The file before this gives the type of a Quad, how pixels and weights are loaded, and how a sum is finished.

CONSTANT(2, PIXELS)  // at most 4
// With the window's width and stride known, each input is loaded once for all the pixels that use it.
CONSTANT(3, WIDTH)  // at most 7, or 0 to take any window
CONSTANT(4, STRIDE)

FUNCTION Quad pixel_at(USES_BUFFERS int row_start, int x) {
  const Quad loaded = load_pixel(BUFFERS row_start + clamp(x, 0, SIZE(source.width) - 1) * SIZE(source.column));
  return is_within(x, SIZE(source.width)) ? loaded : ZERO_QUAD;
}

KERNEL
BEGIN
  const int runs = (SIZE(result.width) + PIXELS - 1) / PIXELS, channels = SIZE(quads) * 4;
  const int channel = GLOBAL_ID % SIZE(quads) * 4, run = GLOBAL_ID / SIZE(quads), line = run / runs;
  const int out_x = run % runs * PIXELS, out_y = line % SIZE(result.height), n = line / SIZE(result.height);
  if (n >= SIZE(images)) return;

  Quad sums[4];
  const Quad bias = SIZE(bias_offset) >= 0 ? load_bias(BUFFERS SIZE(bias_offset) + channel) : ZERO_QUAD;
  FOR(i, 4) sums[i] = bias;
  const int left = out_x * SIZE(window.stride_x) - SIZE(window.left);
  for (int tap_y = 0; tap_y < SIZE(window.rows); ++tap_y) {
    const int y = out_y * SIZE(window.stride_y) - SIZE(window.top) + tap_y * SIZE(window.dilation_y);
    if (!is_within(y, SIZE(source.height))) continue;
    const int row_start = SIZE(source.offset) + n * SIZE(source.image) + y * SIZE(source.row) + channel;
    const int weights = tap_y * SIZE(window.columns) * channels + channel;
    if (WIDTH > 0) {
      // The taps that are STRIDE apart use the same inputs, each one pixel further on. Those move along `inputs`.
      FOR(phase, STRIDE) {
        Quad inputs[5];
        FOR(i, 5) inputs[i] = ZERO_QUAD;
        FOR_UP_TO(3, i, PIXELS - 1) inputs[i] = pixel_at(BUFFERS row_start, left + phase + i * STRIDE);
        FOR(step, (WIDTH + STRIDE - 1) / STRIDE) {
          const int tap = phase + step * STRIDE;
          if (tap < WIDTH) {
            const Quad newest = pixel_at(BUFFERS row_start, left + tap + (PIXELS - 1) * STRIDE);
            const Quad weight = load_weights(BUFFERS weights + tap * channels);
            FOR(i, 4) inputs[i] = i == PIXELS - 1 ? newest : inputs[i];
            FOR_UP_TO(4, i, PIXELS) {
              sums[i] += inputs[i] * weight;
              inputs[i] = inputs[i + 1];
            }
          }
        }
      }
    } else {
      for (int tap = 0; tap < SIZE(window.columns); ++tap) {
        const Quad weight = load_weights(BUFFERS weights + tap * channels);
        const int x = left + tap * SIZE(window.dilation_x), stride = SIZE(window.stride_x);
        FOR_UP_TO(4, i, PIXELS) sums[i] += pixel_at(BUFFERS row_start, x + i * stride) * weight;
      }
    }
  }

  const int last = SIZE(result.width) - 1;
  FOR_UP_TO(4, i, PIXELS) sums[i] = finished(BUFFERS sums[i], n, out_y, min(out_x + i, last), channel);
  const int start = SIZE(result.offset) + n * SIZE(result.image) + out_y * SIZE(result.row) + channel, step = SIZE(result.column);
  FOR(i, PIXELS) {
    if (out_x + i <= last) store_pixel(BUFFERS start + (out_x + i) * step, sums[0]);
    FOR(j, 3) sums[j] = sums[j + 1];
  }
END
