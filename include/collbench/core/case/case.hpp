// A case is one thing to measure: a batch of tensors, a training step, or a link between two ranks.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "collbench/core/case/case_id.hpp"
#include "collbench/core/plan/plan.hpp"
#include "collbench/core/workload/layout.hpp"
#include "collbench/core/workload/partition.hpp"
#include "collbench/core/workload/strategy.hpp"
#include "collbench/core/workload/training_step.hpp"
#include "collbench/core/workload/workload.hpp"

namespace collbench {

// One collective on each tensor of a layout, timed as one batch.
struct BatchCase {
  CollectiveId collective = CollectiveId::allgather;
  std::shared_ptr<const Layout> layout;
  DType dtype = DType::float16;
  Reduction reduction = Reduction::sum;
  int root = 0;
  std::optional<DType> wire;  // Set only if it differs from `dtype`.
  Strategy strategy = kGrouped;
  Placement placement = Placement::in_place;
  Allocation allocation = Allocation::once;
  Registration registration = Registration::none;
  bool may_garble = false;  // See Workload.

  std::vector<Operation> operations(std::optional<DType> other_type = {}) const {
    return batch_of({collective, other_type.value_or(dtype), reduction, root}, layout->sizes);
  }
};

// The calls of a whole training step, from a model, a trace or a step file.
struct StepCase {
  std::string name;
  std::shared_ptr<const TrainingStep> step;  // It has at least one call.
  std::string sharding = std::string(kTraceStrategy);
  Reduction reduction = Reduction::sum;       // Of a model's gradients.
  std::optional<std::uint64_t> bucket_bytes;  // Empty for the framework's default.
  bool graph = false;
  // What has made `step` out of a trace's calls. It only names the case.
  Strategy fused_by = kEach;

  // The rest is for a framework's parallel step.
  std::optional<DType> dtype;  // The model's. Its gradients and its loss may have another.
  KeyValues settings;
  // If there is a pipeline: the same compute, and of the calls only empty messages between the
  // stages. The time that it takes beyond the compute is the bubble.
  std::shared_ptr<const TrainingStep> bare_pipeline;
};

// A transfer from the first rank of a pair to the second.
struct LinkCase {
  BatchCase transfer;
  Link link;
  bool is_round_trip = false;  // The last tensor goes back, from the second rank to the first.
};

struct Case {
  std::variant<BatchCase, StepCase, LinkCase> kind;
  std::shared_ptr<const Partition> partition;
  Pacing pacing;
  std::optional<std::uint64_t> overlap_us;  // 0 means as long as the communication takes.
  Load load;
  bool share_gpu = false;
  LibraryRules library;
  // Whether a search chose those rules. Otherwise there is at most one, for all calls.
  bool is_tuned = false;

  std::size_t number = 0;      // Its place in the run's list.
  std::size_t request = 0;     // Equal for the cases that one `all` or `both` stands for.
  std::size_t comparison = 0;  // Equal for the cases that differ only in how they are launched.
  bool is_reference = false;   // It is shown beside the candidates of a search, but never chosen.

  // The back end supplies these two.
  std::optional<std::string> skip_reason;
  std::vector<std::string> calls;

  int ranks() const { return partition->group_size(); }
  void force(const LibraryChoice& choice) { library.assign(choice.is_default() ? 0 : 1, {choice}); }
};

// The case's named axes, for output.
CaseId identify(const Case& spec);

inline std::string name_of(const Case& spec) {
  return name_of(identify(spec));
}

// What a case runs is a workload that is launched as one batch, or the batches of a training step.
// Each of these is empty where the case has no such thing, so callers need not ask for its kind.
Workload workload_of(const Case& spec);
const TrainingStep& training_step_of(const Case& spec);

// How that is launched. A step uses only `recorded`.
Strategy strategy_of(const Case& spec);

// `workload` is workload_of(spec), which the caller may need as well.
Plan plan_of(const Case& spec, const Workload& workload, Member member, BufferRules rules);

// A case's tensors or calls as the user gave them, in the type that they travel in.
std::vector<Operation> operations_on_wire(const Case& spec);

}  // namespace collbench
