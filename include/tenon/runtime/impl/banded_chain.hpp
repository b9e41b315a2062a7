// Runs a Chain. Each band is a task, which one thread takes through all the steps.
//
// A worker holds the latest rows of each inner link in a window, with the newest row at the end. If it has just done
// the band above, it slides the rows that are still needed towards the start, and adds the new ones. Otherwise it
// computes all that the band needs, which gives the same bits.
#pragma once

#include <cstring>

#include "tenon/core/stopwatch.hpp"
#include "tenon/cpu/cpu.hpp"
#include "tenon/graph/choose_chains.hpp"
#include "tenon/runtime/device.hpp"

namespace tenon::detail {

class BandedChain {
 public:
  /// `prepare(step, op, signature)` gives a kernel for a single thread.
  using Prepare = std::function<KernelPtr(std::size_t step, const AnyOp&, const Signature&)>;

  BandedChain(const Cpu& cpu, const Program& program, const BandPlan& plan, const Prepare& prepare)
      : cpu_(cpu), program_(program), chain_(plan.chain), window_rows_(chain_.links().size()) {
    const Index height = chain_.links().back().height;
    std::vector<Demands> alone, following;
    for (Index first = 0; first < height; first += plan.band_rows) {
      const Rows band{first, std::min(first + plan.band_rows, height)};
      alone.push_back(chain_.demands(band, nullptr));
      following.push_back(first == 0 ? alone[0] : chain_.demands(band, &following.back()));
      for (std::size_t link = 0; link < window_rows_.size(); ++link)
        for (const Chain::Demand& demand : {alone.back()[link], following.back()[link]})
          window_rows_[link] =
              std::max(window_rows_[link], demand.written.end - std::min(demand.written.first, demand.read.first));
    }
    for (std::size_t link = 0; link + 1 < window_rows_.size(); ++link)
      windows_.push_back(own_bytes(window_rows_[link] * chain_.links()[link].row_bytes));
    for (std::size_t band = 0; band < alone.size(); ++band)
      bands_.push_back(
          {pieces_for(alone[band], prepare), pieces_for(following[band], prepare), slides_for(following[band])});

    Index kernel_bytes = 0;
    for (const Shaped& shaped : kernels_) kernel_bytes = std::max(kernel_bytes, shaped.kernel->scratch_bytes());
    kernel_scratch_ = own_bytes(kernel_bytes);
    last_task_ = own_bytes(sizeof(Index));
    threads_ = static_cast<int>(std::min<Index>(cpu.pool.threads(), tasks()));
  }

  /// Each band lists its pieces twice: for when it follows the band above, and for when it does not.
  static Index table_bytes(const BandPlan& plan) {
    const Index bands = ceil_div(plan.chain.links().back().height, plan.band_rows);
    return bands *
           to_index(sizeof(Band) + (plan.chain.end() - plan.chain.first()) * (2 * sizeof(Piece) + sizeof(Slide)));
  }

  const Chain& chain() const { return chain_; }
  Index scratch_bytes() const { return threads_ * worker_bytes_; }

  /// `memory_of(storage)` is asked only for those outside the chain, and for its last link. If there is a
  /// `step_seconds`, each step's entry gets the time that the calling thread spent on it.
  template <class MemoryOf>
  void run(const MemoryOf& memory_of, std::byte* scratch, double* step_seconds) const {
    const auto last_task = [&](int worker) {
      return reinterpret_cast<Index*>(scratch + worker * worker_bytes_ + last_task_);
    };
    for (int worker = 0; worker < threads_; ++worker) *last_task(worker) = -1;
    cpu_.pool.run(tasks(), threads_, [&](Index task, int worker) {
      std::byte* const own = scratch + worker * worker_bytes_;
      const Index n = task / to_index(bands_.size());
      const Band& band = bands_[to_size(task) % bands_.size()];
      const bool follows = std::exchange(*last_task(worker), task) == task - 1;
      if (follows)
        for (const Slide& slide : band.slides) std::memmove(own + slide.to, own + slide.from, to_size(slide.bytes));
      const auto address = [&](const Place& place) -> std::byte* {
        if (place.in_window) return own + place.offset;
        if (place.storage == Operand::nowhere) return nullptr;
        return static_cast<std::byte*>(memory_of(place.storage)) + place.offset + n * place.batch_stride;
      };
      for (const Piece& piece : follows ? band.following : band.alone) {
        Arguments arguments{{}, address(piece.output), own + kernel_scratch_};
        for (std::size_t i = 0; i < max_inputs; ++i) arguments.inputs[i] = address(piece.inputs[i]);
        const Stopwatch watch(step_seconds && worker == 0 ? step_seconds + piece.step : nullptr);
        piece.kernel->run(arguments);
      }
    });
  }

 private:
  using Demands = std::vector<Chain::Demand>;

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
  struct Band {
    std::vector<Piece> alone, following;
    std::vector<Slide> slides;
  };
  /// Most bands of a step have the same shape, and share a kernel.
  struct Shaped {
    std::array<Index, 5> shape;
    KernelPtr kernel;
  };

  Index tasks() const { return chain_.batch() * to_index(bands_.size()); }

  Index own_bytes(Index bytes) {
    return std::exchange(worker_bytes_, worker_bytes_ + round_up(bytes, memory_alignment));
  }

  Index window_offset(std::size_t link, Index row, Index newest_end) const {
    return windows_[link] + (window_rows_[link] - (newest_end - row)) * chain_.links()[link].row_bytes;
  }

  std::vector<Slide> slides_for(const Demands& demands) const {
    std::vector<Slide> slides;
    for (std::size_t link = 0; link < windows_.size(); ++link) {
      const auto& [read, written] = demands[link];
      if (read.first < written.first && written.count() > 0)
        slides.push_back({window_offset(link, read.first, written.first), window_offset(link, read.first, written.end),
                          (written.first - read.first) * chain_.links()[link].row_bytes});
    }
    return slides;
  }

  /// Narrows `desc` to some rows of one image, and says where those are.
  Place place_of(const Operand& operand, Rows rows, const Demands& demands, TensorDesc& desc) const {
    const Index size = element_size(desc.type);
    desc.shape[batch_axis] = 1;
    desc.shape[row_axis] = rows.count();
    const auto link = chain_.link_of(operand);
    if (link && *link < windows_.size())
      return {operand.storage, true, window_offset(*link, rows.first, demands[*link].written.end)};
    return {operand.storage, false, rows.first * desc.strides[row_axis] * size, desc.strides[batch_axis] * size};
  }

  std::vector<Piece> pieces_for(const Demands& demands, const Prepare& prepare) {
    std::vector<Piece> pieces;
    for (std::size_t position = chain_.first(); position < chain_.end(); ++position) {
      const Step& step = program_.steps[position];
      const Rows rows = demands[*chain_.link_of(step.output)].written;
      if (rows.count() == 0) continue;
      Signature signature = program_.signature_of(step);
      signature.whole_output = step.output.shape();
      Piece piece{position, nullptr, {}, place_of(step.output, rows, demands, signature.output)};
      for (std::size_t i = 0; i < max_inputs; ++i) {
        piece.inputs[i] = has_rows(step, i)
                              ? place_of(step.inputs[i], rows_read(step, i, rows), demands, signature.inputs[i])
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
  Chain chain_;
  std::vector<Index> window_rows_, windows_;  ///< for each link: its window's size, and place in a worker's scratch
  Index kernel_scratch_ = 0, last_task_ = 0, worker_bytes_ = 0;
  int threads_ = 1;
  std::vector<Shaped> kernels_;
  std::vector<Band> bands_;
};

}  // namespace tenon::detail
