// Runs a FusionGroup. Each tile is a task, which one thread takes through all the steps.
//
// A worker holds the latest rows of each inner image in a window, with the newest row at the end. If it has just done
// the tile above, it slides the rows that are still needed towards the start, and adds the new ones. Otherwise it
// computes all that the tile needs, which gives the same bits.
#pragma once

#include <cstring>

#include "tenon/base/stopwatch.hpp"
#include "tenon/cpu/platform/cpu.hpp"
#include "tenon/device/device.hpp"
#include "tenon/graph/plan/depth_first_cost.hpp"

namespace tenon::detail {

TENON_LAZY class DepthFirstRunner {
 public:
  /// `prepare(step, op, signature)` gives a kernel for a single thread.
  using Prepare = std::function<KernelPtr(std::size_t step, const AnyOp&, const Signature&)>;

  DepthFirstRunner(const Cpu& cpu, const Program& program, const DepthFirstPlan& plan, const Prepare& prepare)
      : cpu_(cpu), program_(program), group_(plan.group), window_rows_(group_.images().size()) {
    const Index height = group_.images().back().height;
    std::vector<AllRowNeeds> alone, following;
    for (Index first = 0; first < height; first += plan.tile_rows) {
      const Rows tile{first, std::min(first + plan.tile_rows, height)};
      alone.push_back(group_.needs(tile, nullptr));
      following.push_back(first == 0 ? alone[0] : group_.needs(tile, &following.back()));
      for (std::size_t image = 0; image < window_rows_.size(); ++image)
        for (const FusionGroup::RowNeeds& need : {alone.back()[image], following.back()[image]})
          window_rows_[image] =
              std::max(window_rows_[image], need.written.end - std::min(need.written.first, need.read.first));
    }
    for (std::size_t image = 0; image + 1 < window_rows_.size(); ++image)
      windows_.push_back(own_bytes(window_rows_[image] * group_.images()[image].row_bytes));
    for (std::size_t tile = 0; tile < alone.size(); ++tile)
      tiles_.push_back(
          {pieces_for(alone[tile], prepare), pieces_for(following[tile], prepare), slides_for(following[tile])});

    Index kernel_bytes = 0;
    for (const Shaped& shaped : kernels_) kernel_bytes = std::max(kernel_bytes, shaped.kernel->scratch_bytes());
    kernel_scratch_ = own_bytes(kernel_bytes);
    last_task_ = own_bytes(sizeof(Index));
    threads_ = static_cast<int>(std::min<Index>(cpu.pool.threads(), tasks()));
  }

  /// Each tile lists its pieces twice: for when it follows the tile above, and for when it does not.
  static Index table_bytes(const DepthFirstPlan& plan) {
    const Index tiles = ceil_div(plan.group.images().back().height, plan.tile_rows);
    return tiles *
           to_index(sizeof(RowTile) + (plan.group.end() - plan.group.first()) * (2 * sizeof(Piece) + sizeof(Slide)));
  }

  const FusionGroup& group() const { return group_; }
  Index scratch_bytes() const { return threads_ * worker_bytes_; }

  /// `memory_of(storage)` is asked only for those outside the group, and for its last image. If there is a
  /// `step_seconds`, each step's entry gets the time that the calling thread spent on it.
  template <class MemoryOf>
  void run(const MemoryOf& memory_of, std::byte* scratch, double* step_seconds) const {
    const auto last_task = [&](int worker) {
      return reinterpret_cast<Index*>(scratch + worker * worker_bytes_ + last_task_);
    };
    for (int worker = 0; worker < threads_; ++worker) *last_task(worker) = -1;
    cpu_.pool.run(tasks(), threads_, [&](Index task, int worker) {
      std::byte* const own = scratch + worker * worker_bytes_;
      const Index n = task / to_index(tiles_.size());
      const RowTile& tile = tiles_[to_size(task) % tiles_.size()];
      const bool follows = std::exchange(*last_task(worker), task) == task - 1;
      if (follows)
        for (const Slide& slide : tile.slides) std::memmove(own + slide.to, own + slide.from, to_size(slide.bytes));
      const auto address = [&](const Place& place) -> std::byte* {
        if (place.in_window) return own + place.offset;
        if (place.storage == Operand::nowhere) return nullptr;
        return static_cast<std::byte*>(memory_of(place.storage)) + place.offset + n * place.batch_stride;
      };
      for (const Piece& piece : follows ? tile.following : tile.alone) {
        Arguments arguments{{}, address(piece.output), own + kernel_scratch_};
        for (std::size_t i = 0; i < fixed_inputs; ++i) arguments.inputs[i] = address(piece.inputs[i]);
        const Stopwatch watch(step_seconds && worker == 0 ? step_seconds + piece.step : nullptr);
        piece.kernel->run(arguments);
      }
    });
  }

 private:
  using AllRowNeeds = std::vector<FusionGroup::RowNeeds>;

  /// In bytes.
  struct Place {
    std::size_t storage = Operand::nowhere;
    bool in_window = false;
    Index offset = 0, batch_stride = 0;
  };
  struct Piece {
    std::size_t step;
    const Kernel* kernel;
    PerInput<Place> inputs;
    Place output;
  };
  struct Slide {
    Index from, to, bytes;
  };
  struct RowTile {
    std::vector<Piece> alone, following;
    std::vector<Slide> slides;
  };
  /// Most tiles of a step have the same shape, and share a kernel.
  struct Shaped {
    std::array<Index, 5> shape;
    KernelPtr kernel;
  };

  Index tasks() const { return group_.batch() * to_index(tiles_.size()); }

  Index own_bytes(Index bytes) {
    return std::exchange(worker_bytes_, worker_bytes_ + round_up(bytes, memory_alignment));
  }

  Index window_offset(std::size_t image, Index row, Index newest_end) const {
    return windows_[image] + (window_rows_[image] - (newest_end - row)) * group_.images()[image].row_bytes;
  }

  std::vector<Slide> slides_for(const AllRowNeeds& needs) const {
    std::vector<Slide> slides;
    for (std::size_t image = 0; image < windows_.size(); ++image) {
      const auto& [read, written] = needs[image];
      if (read.first < written.first && written.count() > 0)
        slides.push_back({window_offset(image, read.first, written.first),
                          window_offset(image, read.first, written.end),
                          (written.first - read.first) * group_.images()[image].row_bytes});
    }
    return slides;
  }

  /// Narrows `desc` to some rows of one image, and says where those are.
  Place place_of(const Operand& operand, Rows rows, const AllRowNeeds& needs, TensorDesc& desc) const {
    const Index size = element_size(desc.type);
    desc.shape[batch_axis] = 1;
    desc.shape[row_axis] = rows.count();
    const auto image = group_.image_of(operand);
    if (image && *image < windows_.size())
      return {operand.storage, true, window_offset(*image, rows.first, needs[*image].written.end)};
    return {operand.storage, false, rows.first * desc.strides[row_axis] * size, desc.strides[batch_axis] * size};
  }

  std::vector<Piece> pieces_for(const AllRowNeeds& needs, const Prepare& prepare) {
    std::vector<Piece> pieces;
    for (std::size_t position = group_.first(); position < group_.end(); ++position) {
      const Step& step = program_.steps[position];
      const Rows rows = needs[*group_.image_of(step.output())].written;
      if (rows.count() == 0) continue;
      Signature signature = program_.signature_of(step);
      signature.whole_output = step.output().shape();
      Piece piece{position, nullptr, {}, place_of(step.output(), rows, needs, signature.output)};
      for (std::size_t i = 0; i < fixed_inputs; ++i) {
        piece.inputs[i] = has_rows(step, i)
                              ? place_of(step.inputs[i], rows_read(step, i, rows), needs, signature.inputs[i])
                              : Place{step.inputs[i].storage};
      }
      const AnyOp op = op_for_rows(step, rows);
      const std::array<Index, 5> shape{to_index(position), rows.count(), signature.inputs[0].shape[row_axis],
                                       sliding_rows(op)->before, sliding_rows(op)->after};
      auto known =
          std::find_if(kernels_.begin(), kernels_.end(), [&](const Shaped& one) { return one.shape == shape; });
      if (known == kernels_.end()) known = kernels_.insert(known, {shape, prepare(position, op, signature)});
      piece.kernel = known->kernel.get();
      pieces.push_back(piece);
    }
    return pieces;
  }

  const Cpu& cpu_;
  const Program& program_;
  FusionGroup group_;
  std::vector<Index> window_rows_, windows_;  ///< for each image: its window's size, and place in a worker's scratch
  Index kernel_scratch_ = 0, last_task_ = 0, worker_bytes_ = 0;
  int threads_ = 1;
  std::vector<Shaped> kernels_;
  std::vector<RowTile> tiles_;
};

}  // namespace tenon::detail
