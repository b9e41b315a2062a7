// ONNX's Einsum of one or two tensors, as sums and a batch of matrix products.
#pragma once

#include "tenon/formats/onnx/lowering.hpp"

namespace tenon::detail::onnx {

/// A tensor with a letter for each axis.
struct Term {
  Operand x;
  std::string letters;

  bool has(char letter) const { return letters.find(letter) != std::string::npos; }

  TENON_SETUP Axes axes(const std::string& some) const {
    Axes found;
    for (const char letter : some) found.push_back(to_index(letters.find(letter)));
    return found;
  }
  TENON_SETUP Shape extents(const std::string& some) const {
    Shape shape;
    for (const Index axis : axes(some)) shape.push_back(x.shape()[axis]);
    return shape;
  }

  /// Sums over each axis that is not among `needed`.
  TENON_SETUP void keep_only(Builder& b, const std::string& needed) {
    for (std::size_t i = letters.size(); i-- > 0;) {
      if (needed.find(letters[i]) != std::string::npos) continue;
      x = lower::reduce(b, Reduction::sum, x, {i}, false);
      letters.erase(i, 1);
    }
  }

  TENON_SETUP Operand as_matrices(Builder& b, const std::string& batch, const std::string& rows,
                                  const std::string& columns) const {
    return lower::reshape(b, lower::permute(x, axes(batch + rows + columns)),
                          joined(extents(batch), {extents(rows).elements(), extents(columns).elements()}));
  }
};

TENON_SETUP Term contracted(Builder& b, Term left, Term right, const std::string& result) {
  left.keep_only(b, right.letters + result);
  right.keep_only(b, left.letters + result);
  std::string batch, rows, depth, columns;
  for (const char letter : left.letters)
    (!right.has(letter) ? rows : result.find(letter) == std::string::npos ? depth : batch) += letter;
  for (const char letter : right.letters)
    if (!left.has(letter)) columns += letter;
  const Operand product =
      lower::gemm(b, {}, left.as_matrices(b, batch, rows, depth), right.as_matrices(b, batch, depth, columns));
  const Shape shape =
      joined(sub_shape(product.shape(), 0, product.rank() - 2), joined(left.extents(rows), right.extents(columns)));
  return {lower::reshape(b, product, shape), batch + rows + columns};
}

/// With no result given, that has the letters which occur once, in alphabetical order.
TENON_SETUP std::string full_equation(std::string equation) {
  equation.erase(std::remove(equation.begin(), equation.end(), ' '), equation.end());
  if (equation.find("->") != std::string::npos) return equation;
  std::string result = "->";
  for (char letter = 'A'; letter <= 'z'; ++letter)
    if (std::count(equation.begin(), equation.end(), letter) == 1) result += letter;
  return equation + result;
}

TENON_SETUP Operand einsum(const LayerUse& use) {
  const std::string equation = full_equation(use.attribute("equation") ? use.attribute("equation")->text : "");
  const std::size_t arrow = equation.find("->"), comma = std::min(equation.find(','), arrow);
  const auto expect = [&](bool holds) {
    if (!holds)
      fail("its equation '", equation,
           "' is not supported: it needs one or two terms that fit its inputs, and no '...' or diagonal");
  };
  expect(equation.find('.') == std::string::npos && use.inputs.size() == (comma < arrow ? 2U : 1U));
  std::vector<Term> terms{{use.input(), equation.substr(0, comma)}};
  if (comma < arrow) terms.push_back({use.input(1), equation.substr(comma + 1, arrow - comma - 1)});
  for (const Term& term : terms) expect(term.axes(term.letters) == all_axes(term.x.rank()));
  const std::string result = equation.substr(arrow + 2);
  Term total = terms.size() == 1 ? terms[0] : contracted(use.b, terms[0], terms[1], result);
  total.keep_only(use.b, result);
  expect(std::is_permutation(result.begin(), result.end(), total.letters.begin(), total.letters.end()));
  return lower::permute(total.x, total.axes(result));
}

}  // namespace tenon::detail::onnx
