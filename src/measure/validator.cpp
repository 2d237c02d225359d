#include "collbench/measure/validator.hpp"

#include <fmt/format.h>

#include "collbench/measure/case.hpp"
#include "collbench/workload/text.hpp"

namespace collbench {
namespace {

// There are tensors x ranks regions, too many to hold at once on a large job.
constexpr std::size_t kRegionsAtOnce = 4096;

// Where an output region is, in the user's terms.
struct Origin {
  std::size_t tensor;
  std::uint64_t first_index;
  int source;
};

std::string show(DType dtype, std::uint64_t bits) {
  return fmt::format("{:.9g} (0x{:0{}x})", decode(dtype, bits), bits, 2 * info(dtype).bytes);
}

std::string explain(const Mismatch& mismatch, const Pattern& pattern, const Origin& origin) {
  const bool unwritten = mismatch.actual_bits == pattern_bits(poison_pattern(pattern.dtype), 0);
  return fmt::format(
      "tensor {}, index {}{}: expected {}, actual {}{}", origin.tensor,
      origin.first_index + mismatch.index,
      origin.source == kEveryRank ? "" : fmt::format(" (sent by rank {})", origin.source),
      show(pattern.dtype, pattern_bits(pattern, pattern_position(mismatch.index))),
      show(pattern.dtype, mismatch.actual_bits), unwritten ? ", so it was never written" : "");
}

// Checks regions in batches, and remembers the first wrong element.
class Findings {
 public:
  explicit Findings(Executable& executable) : executable_(executable) {}

  void add(const Region& region, const Origin& origin) {
    regions_.push_back(region);
    origins_.push_back(origin);
    if (regions_.size() == kRegionsAtOnce) {
      flush();
    }
  }

  void flush() {
    const CheckResult result = executable_.check(regions_);
    wrong_ += result.wrong;
    if (result.first && !first_) {
      const std::size_t region = result.first->region;
      first_ = explain(*result.first, regions_[region].pattern, origins_[region]);
    }
    regions_.clear();
    origins_.clear();
  }

  std::uint64_t wrong() const { return wrong_; }
  const std::optional<std::string>& first() const { return first_; }

 private:
  Executable& executable_;
  std::vector<Region> regions_;
  std::vector<Origin> origins_;
  std::uint64_t wrong_ = 0;
  std::optional<std::string> first_;
};

// Poisons all of an output but the input that lies within it.
void add_poison(std::vector<Region>& regions, const Operation& operation, const Extents& extents,
                Address output, Placement placement) {
  const auto add = [&](std::uint64_t first_block, std::uint64_t end_block) {
    regions.push_back({output + first_block * operation.count * info(operation.dtype).bytes,
                       (end_block - first_block) * operation.count,
                       poison_pattern(operation.dtype)});
  };
  if (placement == Placement::out_of_place) {
    return add(0, extents.output);
  }
  add(0, extents.input_offset);
  add(extents.input_offset + extents.input, extents.output);
}

}  // namespace

void Validator::fill(std::uint64_t seed) {
  seed_ = seed;
  std::vector<Region> regions;
  for (std::size_t tensor = 0; tensor < workload_.operations.size(); ++tensor) {
    const Operation& operation = workload_.operations[tensor];
    const Collective& collective = describe(operation.collective);
    const Extents extents = collective.extents(world_.member());
    regions.push_back(
        {plan_.tensors[tensor].input, extents.input * operation.count,
         collective.reduces
             ? addend_pattern(operation.dtype, {seed, tensor}, world_.rank(), world_.size())
             : copy_pattern(operation.dtype, {seed, tensor}, world_.rank())});
    // An output that the launch allocates cannot be poisoned; the new seed exposes stale data.
    if (workload_.allocation == Allocation::once) {
      add_poison(regions, operation, extents, plan_.tensors[tensor].output, workload_.placement);
    }
    if (regions.size() >= kRegionsAtOnce) {
      executable_.fill(regions);
      regions.clear();
    }
  }
  executable_.fill(regions);
}

void Validator::check(std::string_view launch) const {
  Findings findings(executable_);
  for (std::size_t tensor = 0; tensor < workload_.operations.size(); ++tensor) {
    const Operation& operation = workload_.operations[tensor];
    const Collective& collective = describe(operation.collective);
    const std::uint64_t blocks = collective.extents(world_.member()).output;
    for (std::uint64_t block = 0; block < blocks; ++block) {
      const int source = collective.source(world_.member(), block);
      const std::uint64_t first = block * operation.count;
      findings.add(
          {plan_.tensors[tensor].output + first * info(operation.dtype).bytes, operation.count,
           source == kEveryRank ? sum_pattern(operation.dtype, {seed_, tensor}, world_.size())
                                : copy_pattern(operation.dtype, {seed_, tensor}, source)},
          {tensor, first, source});
    }
  }
  findings.flush();

  const std::uint64_t wrong = world_.sum(findings.wrong());
  if (wrong == 0) {
    return;
  }
  std::optional<std::string> own;
  if (findings.first()) {
    own = fmt::format("{}, {}", world_.who(world_.rank()), *findings.first());
  }
  const std::string first = world_.first_message(own).value_or("");
  const std::uint64_t ranks = world_.sum(own ? 1 : 0);
  throw CaseFailure(fmt::format("wrong data after {}: {}; in all, {} on {}", launch, first,
                                count_of(wrong, "wrong element"), count_of(ranks, "rank")),
                    wrong);
}

}  // namespace collbench
