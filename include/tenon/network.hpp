// Models, from a file or built in code, and the networks that run them.
#pragma once

#include "tenon/core/hide_macros.inl"

#include "tenon/formats/load_model.hpp"
#include "tenon/ops.hpp"
#include "tenon/runtime/network.hpp"

#ifndef TENON_COMPILED
#include "tenon/formats/impl/load_model.hpp"
#include "tenon/graph/impl/model.hpp"
#include "tenon/runtime/impl/network.hpp"
#endif

#include "tenon/core/restore_macros.inl"
