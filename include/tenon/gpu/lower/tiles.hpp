// The tile shapes of the product kernels, and which of them should suit a problem.
#pragma once

#include "tenon/gpu/task.hpp"

namespace tenon::detail::gpu {

/// A thread sums `rows` by `quads`, and a work-group has `down` by `across` threads.
struct Tile {
  Index rows, quads, down, across;
  Index slab = 0;  ///< quads of depth in local memory, or 0 to use none

  Index group_size() const { return down * across; }
  Index group_rows() const { return rows * down; }
  Index group_quads() const { return quads * across; }
  Index local_bytes() const { return 16 * slab * (group_rows() + 4 * group_quads()); }
  std::string name() const {
    if (slab > 0) return text("local ", group_rows(), 'x', 4 * group_quads(), " by ", rows, 'x', 4 * quads);
    return text("register ", rows, 'x', 4 * quads, " in ", down, 'x', across);
  }
  bool fits(const Hardware& hardware) const {
    return group_size() <= hardware.max_group_size && local_bytes() <= hardware.local_bytes;
  }
};

inline constexpr Tile all_tiles[] = {
    // For discrete GPUs, from the most reuse to the most work-groups. The last is for few columns.
    {8, 2, 16, 16, 2},
    {8, 2, 16, 8, 2},
    {8, 2, 8, 8, 2},
    {4, 1, 16, 16, 4},
    {4, 1, 8, 8, 4},
    {4, 2, 32, 4, 4},
    // For mobile GPUs, which have few registers for each thread. The last two are for few columns and for one row.
    {4, 2, 8, 8},
    {4, 1, 8, 8},
    {4, 1, 16, 2},
    {1, 1, 1, 32},
    // For software drivers, where loads cost most and registers least.
    {8, 2, 8, 2},
    {8, 4, 8, 2},
};

/// A product, in rows and quads.
struct ProductSize {
  Index batches, rows, quads, depth;
};

/// A tile, and the number of work-groups that share the depth.
struct Tiling {
  Tile tile;
  Index splits;
  double cost = 0;
  std::size_t rank = 0;  ///< settles equal costs

  std::string name() const { return splits == 1 ? tile.name() : text(tile.name(), ", split ", splits); }
};

/// A guess at the time, in no particular unit. It orders the candidates, and decides where nothing is tuned.
TENON_SETUP double estimated_cost(const Hardware& hardware, const ProductSize& size, const Tile& tile, Index splits) {
  const auto real = [](Index value) { return static_cast<double>(value); };
  const bool discrete = hardware.kind == Kind::discrete, software = hardware.kind == Kind::software;
  // Vulkan 1.0 does not count compute units, so it gets those of a middling device.
  const double units = hardware.compute_units > 0 ? real(hardware.compute_units) : discrete ? 64 : 4;
  const double threads_to_fill = units * (software ? 32 : discrete ? 256 : 384);

  // For one quad of depth, a thread does this many multiply-adds and loads.
  const double arithmetic = real(16 * tile.rows * tile.quads), loads = real(tile.rows + 4 * tile.quads);
  const double load_cost = tile.slab > 0 ? (discrete ? 4 : 32) : discrete ? 14 : 10;
  const double spills = !discrete && !software && tile.rows * tile.quads > 8 ? 3
                        : discrete && tile.rows * tile.quads > 16            ? 2
                                                                             : 1;
  const double steps = real(round_up(ceil_div(size.depth, splits), std::max<Index>(tile.slab, 1)) + 2);
  const double threads = real(size.batches * splits * ceil_div(size.rows, tile.group_rows()) *
                              ceil_div(size.quads, tile.group_quads()) * tile.group_size());
  const double second_pass =
      splits == 1 ? 0 : 2000 * threads_to_fill + 200 * real(splits * size.batches * size.rows * size.quads);
  return std::max(threads, threads_to_fill) * steps * (arithmetic + load_cost * loads) * spills + second_pass;
}

/// Every tiling that the device allows. A tile's runners-up are held back a little, so that the
/// tuner tries different things.
TENON_SETUP std::vector<Tiling> tilings_by_promise(const Hardware& hardware, const ProductSize& size) {
  const auto is_cheaper = [](const Tiling& a, const Tiling& b) {
    return a.cost != b.cost ? a.cost < b.cost : a.rank < b.rank;
  };
  std::vector<Tiling> all;
  const Index fewest = ceil_div(size.depth, longest_loop / 2);
  for (const Tile& tile : all_tiles) {
    if (!tile.fits(hardware)) continue;
    const auto first = static_cast<std::ptrdiff_t>(all.size());
    for (Index splits = fewest; splits == fewest || (splits <= 32 && 2 * splits <= size.depth); splits *= 2)
      all.push_back({tile, splits, estimated_cost(hardware, size, tile, splits), all.size()});
    std::sort(all.begin() + first, all.end(), is_cheaper);
    for (std::size_t i = to_size(first); i < all.size(); ++i)
      all[i].cost *= 1 + 0.25 * static_cast<double>(i - to_size(first));
  }
  std::sort(all.begin(), all.end(), is_cheaper);
  return all;
}

}  // namespace tenon::detail::gpu
