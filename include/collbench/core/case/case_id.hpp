// How a case is known in tables and in result files: by named axes, whose values are plain text.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "collbench/core/workload/layout.hpp"
#include "collbench/core/workload/library_choice.hpp"
#include "collbench/core/workload/strategy.hpp"

namespace collbench {

enum class TimingMethod : std::uint8_t { isolated, pipelined, nccl_tests, osu };
// In the order of nccl-tests' -a.
enum class AcrossRanks : std::uint8_t { first, mean, min, max };
// What follows each of the batches of a sample, in the order of nccl-tests' -z.
enum class Blocking : std::uint8_t { none, barrier, wait, untimed_barrier };

std::string_view name_of(TimingMethod method);
std::string_view name_of(AcrossRanks across);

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

// The defaults of a timing method, which a case's name leaves out.
Pacing usual_pacing(TimingMethod method);

// One direction between two of a run's link ends.
struct Link {
  std::string name;  // Such as "from:host-1/to:host-2".
  std::size_t from = 0;
  std::size_t to = 0;
};

enum class CaseKind : std::uint8_t { batch, step, link };

// What stands in place of the collective for the other two kinds.
inline constexpr std::string_view kStepName = "step";
inline constexpr std::string_view kLinksName = "links";

// The keys of the axes that a measured case can have, in the order of its name. The first six are
// members of CaseId, and the others are its settings.
inline constexpr std::size_t kMemberAxes = 6;
inline constexpr auto kAxes = std::to_array<std::string_view>(
    {"collective", "layout", "dtype", "strategy", "placement", "ranks", "op", "root", "skew",
     "spread",
     // A parallel step's.
     "tp", "pp", "dp", "cp", "ep", "fsdp", "virtual_stages", "uneven_stages", "seq_len",
     "micro_batch", "batch", "microbatches", "sequence_parallel", "distributed_optimizer",
     "overlap_grad_reduce", "recompute",
     // How a case is launched and timed.
     "groups", "job_ranks", "wire", "bucket", "pack_below", "streams", "graph", "alloc", "register",
     "timing", "depth", "across", "overlap", "share_gpu", "blocking",
     // What is forced on the library.
     "algo", "proto", "ctas", "library"});

using KeyValues = std::vector<std::pair<std::string, std::string>>;

// Empty if the list has no such key.
std::string_view value_of(const KeyValues& list, std::string_view key);

struct CaseId {
  CaseKind kind = CaseKind::batch;
  std::string collective;
  std::shared_ptr<const Layout> layout;  // A step's has the size of each call.
  std::string dtype;                     // "mixed" for a step with several.
  std::string strategy;                  // A model's step has its sharding or its framework.
  std::string placement;                 // A step has none.
  int ranks = 1;                         // In one group.
  KeyValues settings;                    // Only those that are not the default.

  // The rest follows from the axes and from the back end. Reading a file does not restore it.
  std::uint64_t bytes = 0;           // On the wire.
  std::uint64_t tensor_bytes = 0;    // In the tensors' own type.
  std::uint64_t bytes_per_rank = 0;  // The counts that NCCL is given, times the element size.
  double bus_bytes = 0;              // Each call's bytes times its bus factor.
  std::uint64_t tensors = 0;
  std::optional<std::uint64_t> collectives;  // Of a training step.
  std::uint64_t unaligned_tensors = 0;
  std::vector<std::string> calls;
  std::pair<std::size_t, std::size_t> link_ends;  // From and to.

  // The setting's value or its default. Empty if it does not apply to this case.
  std::string_view setting(std::string_view key) const;
  // The same for a count or a size.
  std::optional<std::uint64_t> number(std::string_view key) const;
  bool is_default(std::string_view key) const { return value_of(settings, key).empty(); }
  // Adds a setting, unless the value is its default.
  void set(std::string_view key, std::string_view value);

  // An axis as it is shown, such as "float16" or "streams:2". Empty if it does not apply.
  std::string axis_text(std::string_view key) const;
};

// Null for a step and for a link.
const Collective* collective_of(const CaseId& id);

// Whether it is the step of a trace or a step file. Its strategy is then kTraceStrategy if the
// calls are launched as recorded, and otherwise the one that fuses them.
bool is_trace(const CaseId& id);

// The axes that are not the default, joined by slashes. Leaving some out gives the name that cases
// share if they differ only in those.
std::string name_of(const CaseId& id, std::span<const std::string_view> without = {});
inline std::string name_of(const CaseId& id, std::initializer_list<std::string_view> without) {
  return name_of(id, std::span(without.begin(), without.size()));
}

// The axes that say how a workload is launched, and what is forced on the library.
std::span<const std::string_view> launch_axes(const CaseId& id);

// How many choices a user must make to launch it this way.
int launch_choices(const CaseId& id);

// What a search compares its pick with: the default launch, DDP's default buckets, or a trace as it
// was recorded.
inline bool is_baseline(const CaseId& id) {
  const auto is_free = [&](const LibraryAxis& axis) { return id.is_default(axis.key); };
  return launch_choices(id) == 0 && id.is_default("library") &&
         std::ranges::all_of(kLibraryAxes, is_free);
}

// Whether it is that strategy on one stream, without a graph.
inline bool is_plain(const CaseId& id, const Strategy& strategy) {
  return id.strategy == strategy.name && id.is_default("streams") && id.is_default("graph");
}

}  // namespace collbench
