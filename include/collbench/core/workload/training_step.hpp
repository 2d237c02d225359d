// The collectives of a whole training step, in the order of issue.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "collbench/core/workload/workload.hpp"

namespace collbench {

enum class StepPhase : std::uint8_t {
  forward_gathers,
  backward_gathers,
  gradient_reduction,
  parameter_refresh,
  replay,  // Of a trace, which does not say what a collective was for.
};

inline constexpr auto kStepPhaseNames = std::to_array<std::string_view>(
    {"forward_gathers", "backward_gathers", "gradient_reduction", "parameter_refresh", "replay"});

std::string_view name_of(StepPhase phase);

// Between the tensors and the one buffer that the collective is called on.
enum class Copies : std::uint8_t { none, in, in_and_out };

// The tensors of one collective. Without copies there is just one.
struct Batch {
  Workload workload;
  Copies copies = Copies::none;
  Operation call;  // On all of them together.
};

// The transfers of one phase that have the same collective, type and size.
struct StepRow {
  StepPhase phase;
  Operation call;
  std::uint64_t transfers = 0;
};

struct Transfer {
  std::size_t batch = 0;
  std::size_t row = 0;
  // Shares of the step's compute: what runs first, and what starts with the collective.
  double compute_before = 0;
  double compute_beside = 0;
  bool follows_compute = false;  // It is the first since some compute has ended.
};

struct TrainingStep {
  std::vector<Batch> batches;  // No two alike.
  std::vector<StepRow> rows;
  std::vector<Transfer> transfers;

  const Operation& call_of(const Transfer& transfer) const { return batches[transfer.batch].call; }
  std::vector<Operation> calls() const;
};

class StepBuilder {
 public:
  // Compute that overlaps the next transfer. Any that has met no transfer so far comes before it.
  void start_compute(double share);
  void finish_compute() { start_compute(0); }

  // The operations differ only in their sizes. Nothing is issued if there is none.
  void issue(StepPhase phase, std::vector<Operation> operations, Copies copies);

  TrainingStep build() { return std::move(step_); }

 private:
  using Key = std::vector<std::uint64_t>;

  TrainingStep step_;
  std::map<Key, std::size_t> batches_;
  std::map<Key, std::size_t> rows_;
  Transfer next_;
};

}  // namespace collbench
