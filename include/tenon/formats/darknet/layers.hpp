// The Darknet layers that Tenon knows.
#pragma once

#include "tenon/formats/darknet/lowering.hpp"
#include "tenon/formats/darknet/sections.hpp"

namespace tenon::detail::darknet {

struct LayerType {
  std::string_view name, short_name;
  void (*read)(const Reading&);
  Operand (*lower)(const LayerUse&);
};

/// Null if there is none.
TENON_SETUP const LayerType* find_layer_type(std::string_view name) {
  static constexpr LayerType all_layer_types[] = {
      {"activation", "", read_activation_layer, activation},
      {"avgpool", "avg", read_nothing, avgpool},
      {"batchnorm", "", read_batchnorm, batchnorm},
      {"connected", "conn", read_connected, connected},
      {"convolutional", "conv", read_convolutional, convolutional},
      {"cost", "", read_nothing, activation},
      {"crop", "", read_crop, crop},
      {"dropout", "", read_nothing, activation},
      {"empty", "silence", read_nothing, activation},
      {"local_avgpool", "local_avg", read_pool, pool<Pooling::average>},
      {"maxpool", "max", read_pool, pool<Pooling::max>},
      {"region", "", read_head, activation},
      {"reorg", "reorg_old", read_reorg, reorg},
      {"reorg3d", "", read_reorg3d, reorg3d},
      {"route", "", read_route, route},
      {"sam", "", read_gate, gate},
      {"scale_channels", "", read_gate, gate},
      {"shortcut", "", read_shortcut, shortcut},
      {"softmax", "soft", read_softmax, softmax},
      {"upsample", "", read_upsample, upsample},
      {"yolo", "", read_head, activation},
  };
  for (const LayerType& type : all_layer_types)
    if (!name.empty() && (name == type.name || name == type.short_name)) return &type;
  return nullptr;
}

TENON_SETUP const Dialect* dialect() {
  static const Dialect one{"darknet",
                           [](const LayerUse& use) { return Operands{find_layer_type(use.layer.type)->lower(use)}; }};
  return &one;
}

}  // namespace tenon::detail::darknet
