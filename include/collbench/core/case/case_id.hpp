#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/core/workload/buckets.hpp"
#include "collbench/core/workload/layout.hpp"
#include "collbench/core/workload/partition.hpp"
#include "collbench/core/workload/strategy.hpp"
#include "collbench/core/workload/training_step.hpp"
#include "collbench/core/workload/workload.hpp"

namespace collbench {

enum class TimingMethod : std::uint8_t { isolated, pipelined, nccl_tests, osu };
// In the order of nccl-tests' -a.
enum class AcrossRanks : std::uint8_t { first, mean, min, max };
// What follows each of the batches of a sample, in the order of nccl-tests' -z.
enum class Blocking : std::uint8_t { none, barrier, wait, untimed_barrier };

std::string_view name_of(TimingMethod method);
std::string_view name_of(AcrossRanks across);

// In a case's name, in place of a collective.
inline constexpr std::string_view kStepName = "step";
inline constexpr std::string_view kLinksName = "links";
inline constexpr std::string_view kTraceStrategy = "trace";
inline constexpr std::uint64_t kDefaultDepth = 20;
inline constexpr std::uint64_t kDefaultPackBelow = 256U << 10U;

// A sample is the time of `depth` batches back to back, divided by their number.
struct Pacing {
  TimingMethod method = TimingMethod::isolated;
  std::uint64_t depth = 1;
  AcrossRanks across = AcrossRanks::max;
  Blocking blocking = Blocking::none;
};

// What a case's name leaves unsaid.
Pacing usual_pacing(TimingMethod method);

// One direction between two of a run's link ends.
struct Link {
  std::string name;  // Such as "from:host-1/to:host-2".
  std::size_t from = 0;
  std::size_t to = 0;
};

// What was measured.
struct CaseId {
  CollectiveId collective = CollectiveId::allgather;
  std::shared_ptr<const Layout> layout;
  DType dtype = DType::float16;
  Reduction reduction = Reduction::sum;
  int root = 0;
  std::optional<DType> wire;  // Only if it differs from `dtype`.
  std::string strategy;
  std::optional<std::uint64_t> bucket_bytes;  // These two only for the strategy that has them.
  std::optional<std::uint64_t> pack_below;
  Placement placement = Placement::in_place;
  int ranks = 1;  // In a group.
  std::shared_ptr<const Partition> partition;
  std::size_t streams = 1;
  bool graph = false;
  Allocation allocation = Allocation::once;
  Registration registration = Registration::none;
  Pacing pacing;
  bool share_gpu = false;
  std::optional<Link> link;                 // Only in bench_links.
  std::optional<std::uint64_t> overlap_us;  // 0 for as long as the communication takes.

  // Only in bench_step. The layout then has each call's size, and the strategy is the sharding.
  std::shared_ptr<const TrainingStep> step;
  bool mixes_dtypes = false;

  // These follow from the rest and from the back end, and are no part of the name.
  std::uint64_t bytes = 0;  // On the wire.
  std::uint64_t unaligned_tensors = 0;
  std::vector<std::string> calls;

  std::string_view dtype_name() const { return mixes_dtypes ? "mixed" : info(dtype).name; }

  std::vector<Operation> operations() const {
    return batch_of({collective, dtype, reduction, root}, layout->sizes);
  }
};

// Whether it is that strategy on one stream, and not recorded.
inline bool is_plain(const CaseId& id, const Strategy& strategy) {
  return id.strategy == strategy.name && id.streams == 1 && !id.graph;
}

// What a search holds its pick against: the default launch, or DDP's default buckets.
inline bool is_baseline(const CaseId& id) {
  return id.step ? !id.bucket_bytes : is_plain(id, kGrouped);
}

struct NamePart {
  std::string text;         // Empty if the case has no such setting.
  bool is_default = false;  // And so left out of the name.
};

// As many for every case: collective, layout, dtype, strategy, placement, ranks, then settings.
std::vector<NamePart> name_parts(const CaseId& id);
std::string name_of(const CaseId& id);

// Completes the settings of a step that has at least one call.
CaseId id_of_step(CaseId id, std::string name, TrainingStep step);

}  // namespace collbench
