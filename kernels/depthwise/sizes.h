// The sizes of a depthwise convolution.

STRUCT(DepthwiseSizes) {
  ImagePlace source, result, addend;
  SlidingWindow window;
  int images, quads, adds, bias_offset;
};
SIZES(DepthwiseSizes)
