// All of Tenon but the quantizer. A program holds only the parts that it calls.
#pragma once

#include "tenon/image.hpp"
#include "tenon/network.hpp"
#include "tenon/ops.hpp"
#include "tenon/tensor.hpp"
#include "tenon/timing.hpp"
