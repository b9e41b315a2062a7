// Rewrites a float model, without changing what it computes, into the form that quantises best.
#pragma once

#include "document.hpp"

namespace cli::quantizer {

/// To opset 13, which is the first with a scale for each channel.
void upgrade_opset(Document& document);

/// Makes weights plain constants, and works batch norms and biases into the layers before them. `sample` is any input.
void fold_layers(Document& document, const std::vector<tenon::Input>& sample);

}  // namespace cli::quantizer
