// ONNX's Einsum, as sums and a batch of matrix products.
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

  /// A letter that occurs twice picks a diagonal, which is a view.
  TENON_SETUP void take_diagonals() {
    for (std::size_t i = letters.size(); i-- > 0;) {
      const std::size_t first = letters.find(letters[i]);
      if (first == i) continue;
      if (x.shape()[first] != x.shape()[i]) fail("it cannot take a diagonal of ", x.shape());
      x.desc.strides[first] += x.desc.strides[i];
      x.desc = without_axis(x.desc, static_cast<int>(i));
      letters.erase(i, 1);
    }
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

/// With no result given, that has the axes of "...", and then the letters which occur once, in alphabetical order.
TENON_SETUP std::string full_equation(std::string equation) {
  equation.erase(std::remove(equation.begin(), equation.end(), ' '), equation.end());
  if (equation.find("->") != std::string::npos) return equation;
  std::string result = "->...";
  for (char letter = 'A'; letter <= 'z'; ++letter)
    if (std::count(equation.begin(), equation.end(), letter) == 1) result += letter;
  return equation + result;
}

/// Gives the `count` axes of "..." a digit each. They count from the last, since that is how they broadcast.
TENON_SETUP std::string spelled_out(std::string letters, Index count) {
  std::string digits;
  while (count-- > 0) digits += static_cast<char>('0' + count);
  const std::size_t dots = letters.find("...");
  return dots == std::string::npos ? letters : letters.replace(dots, 3, digits);
}

TENON_SETUP Operand einsum(const LayerUse& use) {
  const std::string equation = full_equation(use.layer.word("equation"));
  const auto expect = [&](bool holds) {
    if (!holds) fail("its equation '", equation, "' does not fit its inputs");
  };
  const std::size_t arrow = equation.find("->");
  std::vector<Term> terms;
  Index most_dots = 0;
  for (std::size_t start = 0, end = 0; start <= arrow; start = end + 1) {
    end = std::min(equation.find(',', start), arrow);
    const Operand x = use.input(terms.size());
    const Index dots = x.rank() + 3 - to_index(end - start);
    Term& term = terms.emplace_back(Term{x, spelled_out(equation.substr(start, end - start), dots)});
    expect(term.letters.size() == x.shape().size() && !term.has('.'));
    if (term.has('0')) most_dots = std::max(most_dots, dots);
    term.take_diagonals();
  }
  expect(terms.size() == use.inputs.size());

  const std::string result = spelled_out(equation.substr(arrow + 2), most_dots);
  Term total = terms[0];
  for (std::size_t next = 1; next < terms.size(); ++next) {
    std::string needed = result;
    for (std::size_t later = next + 1; later < terms.size(); ++later) needed += terms[later].letters;
    total = contracted(use.b, total, terms[next], needed);
  }
  total.keep_only(use.b, result);
  expect(std::is_permutation(result.begin(), result.end(), total.letters.begin(), total.letters.end()));
  return lower::permute(total.x, total.axes(result));
}

}  // namespace tenon::detail::onnx
