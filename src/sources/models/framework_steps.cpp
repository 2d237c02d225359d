// The order in which each framework issues its collectives, and the compute that they overlap.

#include "collbench/sources/models/sharding.hpp"

namespace collbench {
namespace {

// DeepSpeed's stage3_param_persistence_threshold: tensors up to this size stay gathered.
constexpr std::uint64_t kPersistentElements = 100'000;

// A backward pass takes twice the arithmetic of a forward pass.
constexpr double kForwardShare = 1.0 / 3;
constexpr double kBackwardShare = 1 - kForwardShare;

class FrameworkStep {
 public:
  FrameworkStep(const Model& model, const Sharding& sharding, Reduction reduction)
      : model_(model), sharding_(sharding), reduction_(reduction) {}

  TrainingStep build() {
    if (splits_parameters(sharding_.scheme)) {
      const std::vector<ModelUnit> units = units_of(model_);
      forward(units);
      backward(units);
      refresh();
    } else {
      reduce_whole_gradients();
    }
    return builder_.build();
  }

 private:
  bool is_zero3() const { return sharding_.scheme == Scheme::zero3; }

  bool stays_gathered(std::size_t tensor) const {
    return is_zero3() && model_.tensors[tensor].elements <= kPersistentElements;
  }

  void start_compute(const ModelUnit& unit, double pass) {
    const auto elements = static_cast<double>(elements_in(model_, unit));
    builder_.start_compute(pass * elements / static_cast<double>(model_.elements));
  }

  void issue(StepPhase phase, CollectiveId collective, const ModelUnit& unit, Copies copies) {
    const Reduction reduction = describe(collective).reduces ? reduction_ : Reduction::sum;
    builder_.issue(
        phase,
        batch_of({collective, sharding_.dtype, reduction}, sizes_of(model_, unit, sharding_)),
        sharding_.scheme == Scheme::fsdp1 ? Copies::none : copies);
  }

  void gather(StepPhase phase, ModelUnit unit) {
    std::erase_if(unit.tensors, [&](std::size_t tensor) { return stays_gathered(tensor); });
    issue(phase, CollectiveId::allgather, unit, Copies::in_and_out);
  }

  // Nothing is copied out, since the gradients' shards are views into the output.
  void scatter(const std::vector<ModelUnit>& units) {
    for (const ModelUnit& unit : units) {
      issue(StepPhase::gradient_reduction, CollectiveId::reducescatter, unit, Copies::in);
    }
  }

  // The root's compute is that of the output head, so it comes after the blocks'.
  void forward(const std::vector<ModelUnit>& units) {
    for (std::size_t unit = 0; unit < units.size(); ++unit) {
      gather(StepPhase::forward_gathers, units[unit]);
      if (unit > 0) {
        start_compute(units[unit], kForwardShare);
      }
    }
    start_compute(units.front(), kForwardShare);
    builder_.finish_compute();
  }

  // For each unit, the gradients that are complete when its backward pass ends. The root's head is
  // first in that pass, but its embeddings are last, so they have the extra index `units.size()`.
  std::vector<std::vector<ModelUnit>> ready_after(const std::vector<ModelUnit>& units) const {
    std::vector<std::vector<ModelUnit>> ready(units.size() + 1);
    if (!is_zero3()) {
      for (std::size_t unit = 0; unit < units.size(); ++unit) {
        ready[unit == 0 ? units.size() : unit] = {units[unit]};
      }
      return ready;
    }
    std::size_t unit = 0;
    std::size_t next = units.size() - 1;
    for (ModelUnit& bucket : gradient_buckets(model_, sharding_)) {
      // A bucket waits for every block that has a tensor at or after its earliest.
      for (; next > 0 && units[next].tensors.back() >= bucket.tensors.back(); --next) {
        unit = next;
      }
      ready[unit].push_back(std::move(bucket));
    }
    return ready;
  }

  // While block N computes, the gradients of block N + 1 are reduced, and then the parameters of
  // block N - 1 are gathered.
  void backward(const std::vector<ModelUnit>& units) {
    const std::vector<std::vector<ModelUnit>> ready = ready_after(units);
    if (is_zero3()) {
      gather(StepPhase::backward_gathers, units.front());
    }
    start_compute(units.front(), kBackwardShare);
    std::size_t finished = 0;
    if (units.size() > 1) {
      gather(StepPhase::backward_gathers, units.back());
    }
    for (std::size_t unit = units.size() - 1; unit > 0; finished = unit--) {
      start_compute(units[unit], kBackwardShare);
      scatter(ready[finished]);
      if (unit > 1) {
        gather(StepPhase::backward_gathers, units[unit - 1]);
      }
    }
    builder_.finish_compute();
    scatter(ready[finished]);
    scatter(ready.back());
  }

  void refresh() {
    for (std::size_t tensor = 0; tensor < model_.tensors.size(); ++tensor) {
      if (stays_gathered(tensor) && model_.tensors[tensor].elements > 0) {
        issue(StepPhase::parameter_refresh, CollectiveId::allgather, {"", {tensor}}, Copies::none);
      }
    }
  }

  void reduce_whole_gradients() {
    const bool is_ddp = sharding_.scheme == Scheme::ddp;
    std::vector<ModelUnit> buckets;
    if (is_ddp) {
      buckets = gradient_buckets(model_, sharding_);
    }
    for (std::size_t tensor = is_ddp ? 0 : model_.tensors.size(); tensor-- > 0;) {
      buckets.push_back({"", {tensor}});
    }
    builder_.start_compute(kForwardShare);
    for (const ModelUnit& bucket : buckets) {
      start_compute(bucket, kBackwardShare);
      builder_.finish_compute();
      issue(StepPhase::gradient_reduction, CollectiveId::allreduce, bucket,
            is_ddp ? Copies::in_and_out : Copies::none);
    }
  }

  const Model& model_;
  const Sharding& sharding_;
  Reduction reduction_;
  StepBuilder builder_;
};

}  // namespace

TrainingStep step_of(const Model& model, const Sharding& sharding, Reduction reduction) {
  return FrameworkStep(model, sharding, reduction).build();
}

}  // namespace collbench
