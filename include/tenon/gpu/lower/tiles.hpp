// The tile shapes of the product kernels, and which of them should suit a problem.
#pragma once

#include "tenon/gpu/task.hpp"

namespace tenon::detail::gpu {

enum class Method { registers, local_memory, matrices };

/// A thread sums `rows` by `quads`, and a work-group has `down` by `across` threads. With cooperative matrices, only
/// the products of those mean anything.
struct Tile {
  Method method;
  Index rows, quads, down, across;
  Index slab = 0;  ///< quads of depth in local memory

  Index group_size() const { return down * across; }
  Index group_rows() const { return rows * down; }
  Index group_quads() const { return quads * across; }

  TENON_SETUP std::string name() const {
    if (method == Method::registers) return text("register ", rows, 'x', 4 * quads, " in ", down, 'x', across);
    if (method == Method::matrices) return text("matrices ", group_rows(), 'x', 4 * group_quads());
    return text("local ", group_rows(), 'x', 4 * group_quads(), " by ", rows, 'x', 4 * quads);
  }

  TENON_SETUP bool fits(const Hardware& hardware) const {
    const MatrixShape& shape = hardware.extras.matrices;
    const Index local_bytes =
        method == Method::matrices
            ? 8 * (group_rows() * (slab + 2) + 4 * slab * (group_quads() + 2)) + 16 * shape.rows * shape.columns
            : 2 * 16 * slab * (group_rows() + 4 * group_quads());
    return group_size() <= hardware.max_group_size && local_bytes <= hardware.local_bytes;
  }
};

TENON_SETUP std::vector<Tile> tiles_for(const Hardware& hardware) {
  constexpr Tile plain[] = {
      // For desktop GPUs, from the most reuse to the most work-groups. The last is for few columns.
      {Method::local_memory, 8, 2, 16, 16, 2},
      {Method::local_memory, 8, 2, 16, 8, 2},
      {Method::local_memory, 8, 2, 8, 8, 2},
      {Method::local_memory, 4, 1, 16, 16, 4},
      {Method::local_memory, 4, 1, 8, 8, 4},
      {Method::local_memory, 4, 2, 32, 4, 4},
      // For mobile GPUs, which have few registers for each thread. The last two are for few columns and for one row.
      {Method::registers, 4, 2, 8, 8},
      {Method::registers, 4, 1, 8, 8},
      {Method::registers, 3, 1, 8, 8},
      {Method::registers, 2, 1, 8, 8},
      {Method::registers, 4, 1, 16, 2},
      {Method::registers, 1, 1, 1, 32},
      // For software drivers, where loads cost most and registers least.
      {Method::registers, 8, 2, 8, 2},
  };
  std::vector<Tile> all(std::begin(plain), std::end(plain));
  if (const MatrixShape& shape = hardware.extras.matrices) {
    constexpr Index blocks[][2] = {{128, 128}, {128, 64}, {64, 64}, {32, 32}};
    for (const auto& [rows, columns] : blocks) {
      const Tile tile{Method::matrices, rows / shape.subgroup_size, columns / 16, shape.subgroup_size, 4, 8};
      const bool divides = tile.rows > 0 && tile.group_size() >= tile.group_quads() && rows >= 2 * shape.rows &&
                           columns >= 2 * shape.columns;
      if (divides) all.push_back(tile);
    }
  }
  all.erase(std::remove_if(all.begin(), all.end(), [&](const Tile& tile) { return !tile.fits(hardware); }), all.end());
  return all;
}

/// What a product's operands allow.
struct ProductTraits {
  Index batches, rows, quads, depth;  ///< the last two in quads
  bool has_halves = false;            ///< on both sides
  bool is_bounded = false;            ///< as kernels/product/half.h needs
  bool fits_images = false;
  bool is_int8 = false;
  bool has_fixed_sizes = false;
};

/// A tile, how it loads and multiplies, and the number of work-groups that share the depth.
struct Tiling {
  Tile tile;
  bool multiplies_halves = false, reads_images = false;
  Index splits = 1;
  double cost = 0;
  std::size_t rank = 0;  ///< settles equal costs

  TENON_SETUP std::string name() const {
    return text(tile.name(), multiplies_halves ? " in halves" : "", reads_images ? " through images" : "",
                splits > 1 ? text(", split ", splits) : "");
  }
  bool is_like(const Tiling& other) const {
    return tile.method == other.tile.method && multiplies_halves == other.multiplies_halves &&
           reads_images == other.reads_images;
  }
};

/// Those with no split.
TENON_SETUP std::vector<Tiling> forms_for(const Hardware& hardware, const ProductTraits& product) {
  std::vector<Tiling> forms;
  for (const Tile& tile : tiles_for(hardware)) {
    if (tile.method == Method::matrices && !product.has_halves) continue;
    const bool is_mobile = tile.method == Method::registers && !hardware.is_desktop();
    for (const bool halves : {false, true})
      for (const bool images : {false, true})
        if ((!halves || (is_mobile && product.has_halves && product.is_bounded)) &&
            (!images || (is_mobile && product.fits_images)))
          forms.push_back({tile, halves, images});
  }
  return forms;
}

/// Whether it pays to pack weights for multiplying in halves.
TENON_SETUP bool multiplies_halves(const Hardware& hardware) {
  return hardware.extras.half_arithmetic && !hardware.is_desktop();
}

/// For checking a device.
TENON_SETUP std::vector<std::string> tiling_names(const Hardware& hardware, bool uses_half) {
  std::vector<std::string> names;
  for (Tiling form :
       forms_for(hardware, {1, 1, 1, 1, uses_half, multiplies_halves(hardware), hardware.extras.max_image_quads > 0})) {
    names.push_back(form.name());
    form.splits = 4;
    if (!form.reads_images) names.push_back(form.name());
  }
  return names;
}

/// The most quads of sums that a thread can have without spilling, as bench/gpu/machine_code.py finds.
TENON_SETUP Index max_quads_of_sums(const Hardware& hardware, const ProductTraits& product, const Tiling& form) {
  const Family family = hardware.family;
  if (form.tile.method == Method::matrices) return family == Family::intel ? 8 : family == Family::amd ? 16 : 32;
  if (family == Family::videocore) return 2;
  if (family == Family::mali) return product.has_fixed_sizes ? 3 : 2;
  if (product.is_int8 && !hardware.extras.dot_products && hardware.kind != Kind::software) return 4;  // bytes unpacked
  if (family == Family::intel) return form.tile.method == Method::local_memory ? 4 : 8;
  return hardware.is_mobile() ? 8 : 16;
}

/// A guess at the time, in no particular unit. It orders the candidates, and decides where nothing is tuned.
TENON_SETUP double estimated_cost(const Hardware& hardware, const ProductTraits& size, const Tiling& tiling) {
  const auto real = [](Index value) { return static_cast<double>(value); };
  const Tile& tile = tiling.tile;
  const bool desktop = hardware.is_desktop();
  // Vulkan does not count compute units, so it gets those of a middling device.
  const double middling = hardware.kind == Kind::discrete ? 64 : desktop ? 8 : 4;
  const double units =
      hardware.compute_units > 0 && hardware.family != Family::intel ? real(hardware.compute_units) : middling;
  const double threads_to_fill = units * (hardware.kind == Kind::software ? 32 : desktop ? 256 : 384);

  // For one quad of depth, a thread does this many multiply-adds and loads.
  const double arithmetic = real(16 * tile.rows * tile.quads), loads = real(tile.rows + 4 * tile.quads);
  double step = arithmetic + loads * (tile.method == Method::local_memory ? (desktop ? 4 : 32) : desktop ? 14 : 10);
  if (tile.method == Method::matrices)
    step = arithmetic / 8 + 30 * real(tile.group_rows() + 4 * tile.group_quads()) / real(tile.group_size());
  if (tiling.multiplies_halves) step *= 0.6;
  if (tiling.reads_images) step *= hardware.family == Family::adreno ? 0.8 : 1.2;
  if (tile.rows * tile.quads > max_quads_of_sums(hardware, size, tiling)) step *= 8;

  const double steps = real(round_up(ceil_div(size.depth, tiling.splits), std::max<Index>(tile.slab, 1)) + 2);
  const double threads = real(size.batches * tiling.splits * ceil_div(size.rows, tile.group_rows()) *
                              ceil_div(size.quads, tile.group_quads()) * tile.group_size());
  const double second_pass =
      tiling.splits == 1 ? 0
                         : 2000 * threads_to_fill + 200 * real(tiling.splits * size.batches * size.rows * size.quads);
  return std::max(threads, threads_to_fill) * steps * step + second_pass;
}

/// Every tiling that the device allows. The tuner tries only the first few, and the estimate may be wrong about a whole
/// kind of kernel. So the best of each kind come first, and a tile's runners-up are held back a little.
TENON_SETUP std::vector<Tiling> tilings_by_promise(const Hardware& hardware, const ProductTraits& product) {
  const auto is_cheaper = [](const Tiling& a, const Tiling& b) {
    return a.cost != b.cost ? a.cost < b.cost : a.rank < b.rank;
  };
  std::vector<Tiling> all;
  const Index fewest = ceil_div(product.depth, longest_loop / 2);
  for (Tiling form : forms_for(hardware, product)) {
    const auto first = static_cast<std::ptrdiff_t>(all.size());
    for (form.splits = fewest; form.splits == fewest || (form.splits <= 32 && 2 * form.splits <= product.depth);
         form.splits *= 2) {
      form.cost = estimated_cost(hardware, product, form);
      form.rank = all.size();
      all.push_back(form);
    }
    std::sort(all.begin() + first, all.end(), is_cheaper);
    for (std::size_t i = to_size(first); i < all.size(); ++i)
      all[i].cost *= 1 + 0.25 * static_cast<double>(i - to_size(first));
  }
  std::sort(all.begin(), all.end(), is_cheaper);
  if (hardware.kind == Kind::software) return all;
  for (auto leaders_end = all.begin(), next = all.begin(); next != all.end(); ++next) {
    if (std::any_of(all.begin(), leaders_end, [&](const Tiling& leader) { return leader.is_like(*next); })) continue;
    std::rotate(leaders_end++, next, next + 1);
  }
  return all;
}

}  // namespace tenon::detail::gpu
