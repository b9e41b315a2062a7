// From a camera frame to a network's input, and from its outputs to classes, boxes and masks.
#pragma once

#include "tenon/base/hide_macros.inl"

#include "tenon/api/preprocess.hpp"
#include "tenon/ops.hpp"
#include "tenon/vision/box_outputs.hpp"
#include "tenon/vision/labels.hpp"
#include "tenon/vision/segmentation.hpp"
#include "tenon/vision/yolo_family.hpp"

#ifndef TENON_COMPILED
#include "tenon/api/preprocess.ipp"
#endif

#include "tenon/base/restore_macros.inl"
