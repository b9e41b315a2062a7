// Makes int8 models from float ones. It is a tool rather than a part of inference, so tenon.hpp leaves it out.
#pragma once

#include "tenon/base/hide_macros.inl"

#include "tenon/network.hpp"
#include "tenon/quantizer/quantize_model.hpp"

#ifndef TENON_COMPILED
#include "tenon/quantizer/quantize_model.ipp"
#endif

#include "tenon/base/restore_macros.inl"
