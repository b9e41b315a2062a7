// From a camera frame to a network's input, and from its outputs to classes and boxes.
#pragma once

#include "tenon/core/hide_macros.inl"
#include "tenon/ops/yolo_family.hpp"

#include "tenon/ops.hpp"
#include "tenon/ops/yolo.hpp"
#include "tenon/runtime/preprocess.hpp"

#ifndef TENON_COMPILED
#include "tenon/runtime/impl/preprocess.hpp"
#endif

#include "tenon/core/restore_macros.inl"
