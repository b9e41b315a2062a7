// Decompresses DEFLATE (RFC 1951), a bit at a time, for the small texts that are zipped into models, and the embedded
// SPIR-V. With zlib, every program that loads a model would have to link it, and stb's decoder would clash with a
// program's own copy of stb_image.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/base/error.hpp"

namespace tenon::detail {

TENON_LAZY class Inflater {
 public:
  /// The result must have exactly `size` bytes.
  static std::string inflate(std::string_view compressed, std::size_t size) {
    Inflater inflater(compressed, size);
    for (bool is_last = false; !is_last;) {
      is_last = inflater.bits(1) == 1;
      inflater.read_block();
    }
    expect(inflater.out_.size() == size);
    return std::move(inflater.out_);
  }

 private:
  static constexpr std::size_t max_code_length = 15, end_of_block = 256;
  using Lengths = std::vector<std::size_t>;

  /// A canonical Huffman code: those of one length are consecutive numbers, in the order of their symbols.
  struct Code {
    explicit Code(const Lengths& lengths) {
      for (std::size_t length = 1; length <= max_code_length; ++length)
        for (std::size_t symbol = 0; symbol < lengths.size(); ++symbol)
          if (lengths[symbol] == length) by_length[length].push_back(symbol);
    }
    std::array<std::vector<std::size_t>, max_code_length + 1> by_length;
  };

  Inflater(std::string_view compressed, std::size_t size) : in_(compressed), size_(size) {}

  static void expect(bool holds) {
    if (!holds) fail("its compressed data is damaged");
  }

  std::size_t bits(std::size_t count) {
    expect(position_ + count <= 8 * in_.size());
    std::size_t value = 0;
    for (std::size_t i = 0; i < count; ++i, ++position_)
      value |= (std::size_t{static_cast<unsigned char>(in_[position_ / 8])} >> position_ % 8 & 1) << i;
    return value;
  }

  std::size_t symbol(const Code& code) {
    for (std::size_t length = 1, rank = 0;; ++length) {
      expect(length <= max_code_length);
      rank = 2 * rank + bits(1);
      if (rank < code.by_length[length].size()) return code.by_length[length][rank];
      rank -= code.by_length[length].size();
    }
  }

  void emit(std::size_t byte) {
    expect(out_.size() < size_);
    out_ += static_cast<char>(byte);
  }

  void read_block() {
    enum : std::size_t { stored, fixed, dynamic };
    const std::size_t kind = bits(2);
    if (kind == stored) {
      bits((8 - position_ % 8) % 8);
      const std::size_t count = bits(16);
      expect((bits(16) ^ count) == 0xFFFF);
      for (std::size_t i = 0; i < count; ++i) emit(bits(8));
    } else if (kind == fixed) {
      Lengths literals(288, 8);
      std::fill(literals.begin() + 144, literals.begin() + 256, 9);
      std::fill(literals.begin() + 256, literals.begin() + 280, 7);
      read_symbols(Code(literals), Code(Lengths(30, 5)));
    } else {
      expect(kind == dynamic);
      const auto literals = static_cast<std::ptrdiff_t>(bits(5) + 257);
      const Lengths all = read_lengths(static_cast<std::size_t>(literals) + bits(5) + 1);
      read_symbols(Code({all.begin(), all.begin() + literals}), Code({all.begin() + literals, all.end()}));
    }
  }

  /// The lengths of a block's codes are themselves coded, with symbols for repeats.
  Lengths read_lengths(std::size_t count) {
    constexpr std::size_t order[] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
    Lengths of_lengths(std::size(order)), lengths;
    for (std::size_t i = 0, given = bits(4) + 4; i < given; ++i) of_lengths[order[i]] = bits(3);
    for (const Code code(of_lengths); lengths.size() < count;) {
      const std::size_t next = symbol(code);
      expect(next != 16 || !lengths.empty());
      const std::size_t length = next < 16 ? next : next == 16 ? lengths.back() : 0;
      const std::size_t repeats = next < 16 ? 1 : next == 16 ? 3 + bits(2) : next == 17 ? 3 + bits(3) : 11 + bits(7);
      lengths.insert(lengths.end(), repeats, length);
    }
    expect(lengths.size() == count);
    return lengths;
  }

  /// Lengths and distances are like floats: `per_power` symbols share each count of extra bits.
  std::size_t with_extra_bits(std::size_t symbol, std::size_t per_power) {
    if (symbol < 2 * per_power) return symbol;
    const std::size_t extra = symbol / per_power - 1;
    return ((per_power + symbol % per_power) << extra) + bits(extra);
  }

  void read_symbols(const Code& literals, const Code& distances) {
    constexpr std::size_t longest_symbol = 285, longest = 258, shortest = 3;
    for (std::size_t next = symbol(literals); next != end_of_block; next = symbol(literals)) {
      if (next < end_of_block) {
        emit(next);
        continue;
      }
      const std::size_t length =
          next == longest_symbol ? longest : shortest + with_extra_bits(next - end_of_block - 1, 4);
      const std::size_t distance = 1 + with_extra_bits(symbol(distances), 2);
      expect(distance <= out_.size());
      for (std::size_t i = 0; i < length; ++i) emit(static_cast<unsigned char>(out_[out_.size() - distance]));
    }
  }

  std::string_view in_;
  std::size_t position_ = 0;  ///< in bits
  std::string out_;
  std::size_t size_;
};

}  // namespace tenon::detail
