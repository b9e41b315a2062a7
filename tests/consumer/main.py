"""Uses an installed package, and has mypy read its types."""

import sys

import numpy as np
import tenon

image = np.zeros((1, 1, 28, 28), np.float32)
image[0, 0, 4:24, 13:15] = 1
(scores,) = tenon.Network(sys.argv[1], device="cpu", threads=2).run(image)
print("Read:", scores.argmax())
