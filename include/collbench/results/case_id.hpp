#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/workload/layout.hpp"
#include "collbench/workload/partition.hpp"
#include "collbench/workload/workload.hpp"

namespace collbench {

enum class TimingMethod : std::uint8_t { isolated, pipelined, nccl_tests };
// In the order of nccl-tests' -a.
enum class AcrossRanks : std::uint8_t { first, mean, min, max };

std::string_view name_of(TimingMethod method);
std::string_view name_of(AcrossRanks across);

inline constexpr std::uint64_t kDefaultDepth = 20;

// A sample is the time of `depth` batches back to back, divided by their number.
struct Pacing {
  TimingMethod method = TimingMethod::isolated;
  std::uint64_t depth = 1;
  AcrossRanks across = AcrossRanks::max;
};

// What was measured.
struct CaseId {
  CollectiveId collective = CollectiveId::allgather;
  std::shared_ptr<const Layout> layout;
  DType dtype = DType::float16;
  Reduction reduction = Reduction::sum;
  int root = 0;
  std::string strategy;
  Placement placement = Placement::in_place;
  int ranks = 1;  // In a group.
  std::shared_ptr<const Partition> partition;
  std::size_t streams = 1;
  bool graph = false;
  Allocation allocation = Allocation::once;
  Registration registration = Registration::none;
  Pacing pacing;
  bool share_gpu = false;

  // These follow from the rest and from the back end, and are no part of the name.
  std::uint64_t bytes = 0;
  std::uint64_t unaligned_tensors = 0;
  std::vector<std::string> calls;

  std::vector<Operation> operations() const {
    return batch_of({collective, dtype, reduction, root}, layout->sizes);
  }
};

struct NamePart {
  std::string text;
  bool is_default = false;  // And so left out of the name.
};

// As many for every case: collective, layout, dtype, strategy, placement, ranks, then settings.
std::vector<NamePart> name_parts(const CaseId& id);
std::string name_of(const CaseId& id);

}  // namespace collbench
