// From a camera frame to a network's input, and from its outputs to classes and boxes.
#pragma once

#include "tenon/base/hide_macros.inl"

#include "tenon/api/preprocess.hpp"
#include "tenon/ops.hpp"
#include "tenon/vision/labels.hpp"
#include "tenon/vision/yolo_family.hpp"

#ifndef TENON_COMPILED
#include "tenon/api/preprocess.ipp"
#endif

#include "tenon/base/restore_macros.inl"
