// How NCCL picks an algorithm, a protocol and channels, and the plugins that take part in that.
#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "nccl_plugins.hpp"

namespace gpu_double {

// In the order of NCCL's numbers.
enum class Function { broadcast, reduce, allgather, reducescatter, allreduce };

struct Pick {
  int algorithm;
  int protocol;
  int channels;
};

// A communicator's part in it. Like NCCL, it reads the variables and starts the plugins when it is
// made.
class Tuning {
 public:
  Tuning(int ranks, int rank, int ctas);
  Tuning(const Tuning&) = delete;
  Tuning& operator=(const Tuning&) = delete;
  ~Tuning();

  // Nothing if no algorithm can run the call. `bytes` are those of the whole tensor.
  std::optional<Pick> pick(Function function, std::size_t bytes) const;
  void tell_profiler(Function function, std::size_t count, int type, Pick pick) const;

 private:
  int ranks_;
  int channels_;
  std::array<std::array<bool, 7>, 5> has_algorithm_;
  std::array<std::array<bool, 3>, 5> has_protocol_;
  std::unique_ptr<collbench::TunerClient> tuner_;
  void* profiler_context_ = nullptr;
};

// By DOUBLE_FASTEST and DOUBLE_CORRUPT.
double microseconds_of(Pick pick, std::size_t bytes);
bool corrupts(Pick pick, std::size_t bytes);

}  // namespace gpu_double
