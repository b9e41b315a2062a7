// Models, from a file or built in code, and the networks that run them.
#pragma once

#include "tenon/base/hide_macros.inl"

#include "tenon/api/load_model.hpp"
#include "tenon/api/network.hpp"
#include "tenon/api/session.hpp"
#include "tenon/ops.hpp"

#ifndef TENON_COMPILED
#include "tenon/api/load_model.ipp"
#include "tenon/api/model.ipp"
#include "tenon/api/network.ipp"
#include "tenon/cpu/gemm/attention.hpp"
#include "tenon/cpu/recurrent/recurrent.hpp"
#endif

#include "tenon/base/restore_macros.inl"
