// The collectives of a whole training step, in the order of issue.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "collbench/core/workload/streams.hpp"
#include "collbench/core/workload/workload.hpp"

namespace collbench {

enum class StepPhase : std::uint8_t {
  forward_gathers,
  backward_gathers,
  gradient_reduction,
  parameter_refresh,
  replay,  // Of a trace, which does not say what a collective was for.
  none,    // A framework's parallel step is broken down by its kinds of group instead.
};

inline constexpr auto kStepPhaseNames =
    std::to_array<std::string_view>({"forward_gathers", "backward_gathers", "gradient_reduction",
                                     "parameter_refresh", "replay", ""});

std::string_view name_of(StepPhase phase);

// Follows the frameworks, which store a shard apart from its whole tensor.
Placement placement_in_a_step(CollectiveId id);

// Whether a batch's tensors are copied into one buffer for the call, and out of it again.
enum class Copies : std::uint8_t { none, in, in_and_out };

// What a step launches at once: one collective, or some sends and receives. A collective with
// copies has several tensors.
struct Batch {
  Workload workload;
  Copies copies = Copies::none;
  Operation call;          // Stands for the whole batch in sizes and reports.
  std::size_t stream = 0;  // With --overlap. Without it, all batches take turns on stream 0.
};

// A line of the step's breakdown: the transfers that are alike in all of these.
struct StepRow {
  StepPhase phase;
  Operation call;
  std::uint64_t transfers = 0;  // How many of TrainingStep::transfers it has.
  std::string group_kind;       // Such as "tp". Step files and parallel steps have kinds.
};

// One launch of a batch.
struct Transfer {
  std::size_t batch = 0;
  std::size_t row = 0;
  // For --overlap, the shares of the step's compute that run before it and that start with it.
  double compute_before = 0;
  double compute_beside = 0;
  bool follows_compute = false;  // It is the first since some compute has ended.

  bool operator==(const Transfer&) const = default;
};

// A step that knows all its dependencies lists them as cues, in the order of issue. Its transfers
// then have no shares of their own.
struct NextTransfer {};
struct ComputeShare {
  double share = 0;  // Of the busiest rank's compute.
};
using Cue = std::variant<NextTransfer, ComputeShare, StreamWait>;

struct TrainingStep {
  std::vector<Batch> batches;  // No two are alike.
  std::vector<StepRow> rows;
  // What every rank issues, in order. If ranks differ, these are of the rank that moves most bytes.
  std::vector<Transfer> transfers;
  // Empty unless ranks differ. A large job's step has only the ranks that this process needs.
  std::map<int, std::vector<Transfer>> transfers_by_rank;
  std::map<int, std::vector<Cue>> cues_by_rank;

  bool ranks_differ() const { return !transfers_by_rank.empty(); }
  const std::vector<Transfer>& transfers_of(int rank) const {
    return ranks_differ() ? transfers_by_rank.at(rank) : transfers;
  }
  const Operation& call_of(const Transfer& transfer) const { return batches[transfer.batch].call; }
  std::vector<Operation> calls() const;
};

// The one call that stands for a collective's tensors, or for sends and receives that are launched
// together. Those count as the larger of their two directions.
Operation as_one_call(const std::vector<Operation>& operations);

class StepBuilder {
 public:
  // Starts compute that overlaps the next transfer. Earlier compute that no transfer has overlapped
  // runs before that transfer.
  void start_compute(double share);
  void finish_compute() { start_compute(0); }
  // For a recording, which does not say what depends on what: call it before each of a rank's
  // transfers, and the compute runs beside them all without a wait.
  void spread_compute(std::size_t number, std::size_t transfers);

  // The operations are the tensors of one collective, or sends and receives. There may be none.
  void issue(StepPhase phase, std::vector<Operation> operations, Copies copies,
             const std::string& group_kind = "", std::size_t stream = 0);
  // For a step whose ranks differ: what was issued since the last call is this rank's.
  void finish_rank(int rank) { step_.transfers_by_rank[rank] = std::exchange(step_.transfers, {}); }

  // The arguments matter only if ranks differ. `shown_rank` gives TrainingStep::transfers, and is
  // by default the rank that moves most bytes.
  TrainingStep build(int ranks = 1, std::optional<int> shown_rank = {});

 private:
  using Key = std::vector<std::uint64_t>;

  TrainingStep step_;
  std::map<Key, std::size_t> batches_;
  std::map<std::pair<std::string, Key>, std::size_t> rows_;
  Transfer next_;
};

}  // namespace collbench
