#include "collbench/core/measure/validator.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"
#include "collbench/core/measure/case.hpp"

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

std::string explain(const Mismatch& mismatch, const Pattern& pattern, const Origin& origin) {
  const bool unwritten = mismatch.actual_bits == pattern_bits(poison_pattern(pattern.dtype), 0);
  return fmt::format(
      "tensor {}, index {}{}: expected {}, actual {}{}", origin.tensor,
      origin.first_index + mismatch.index,
      origin.source == kEveryRank ? "" : fmt::format(" (sent by rank {})", origin.source),
      show_element(pattern.dtype, pattern_bits(pattern, mismatch.index)),
      show_element(pattern.dtype, mismatch.actual_bits),
      unwritten ? ", so it was never written" : "");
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
    wrong_.elements += result.wrong;
    if (result.first && !wrong_.first) {
      const std::size_t region = result.first->region;
      wrong_.first = explain(*result.first, regions_[region].pattern, origins_[region]);
    }
    regions_.clear();
    origins_.clear();
  }

  const WrongData& wrong() const { return wrong_; }

 private:
  Executable& executable_;
  std::vector<Region> regions_;
  std::vector<Origin> origins_;
  WrongData wrong_;
};

// Poisons all of an output but the input that lies within it.
void add_poison(std::vector<Region>& regions, const Operation& operation, const Extents& extents,
                const TensorViews& views) {
  const auto add = [&](std::uint64_t from, std::uint64_t to) {
    if (from < to) {
      regions.push_back({{views.output.buffer, from},
                         (to - from) / info(operation.dtype).bytes,
                         poison_pattern(operation.dtype)});
    }
  };
  const std::uint64_t start = views.output.offset;
  const std::uint64_t end = start + operation.bytes(extents.output);
  add(start, std::min(end, views.input.offset));
  add(std::max(start, views.input.offset + operation.bytes(extents.input)), end);
}

}  // namespace

// A send and its receive have different places in their batches, so the receiver's rank stands in
// for the tensor's number. Groups get different data, so that a call on the wrong one shows.
PatternSeed Validator::seed_of(std::size_t tensor, std::uint64_t block) const {
  const Operation& operation = workload_.operations[tensor];
  if (describe(operation.collective).has_peer) {
    tensor = static_cast<std::size_t>(operation.collective == CollectiveId::send ? operation.root
                                                                                 : group_.rank());
  }
  PatternSeed seed{seed_, tensor, block, group_.number()};
  if (operation.group) {
    for (const int rank : *operation.group) {
      seed.group = seed.group * (kMaxRanks + 1) + static_cast<std::uint64_t>(rank) + 1;
    }
  }
  return seed;
}

void Validator::fill(std::uint64_t seed) {
  seed_ = seed;
  std::vector<Region> regions;
  for (std::size_t tensor = 0; tensor < workload_.operations.size(); ++tensor) {
    const Operation& operation = workload_.operations[tensor];
    const Member member = operation.place_of(group_.member());
    const Extents extents = operation.extents(member);
    for (std::uint64_t block = extents.input.first; block < extents.input.end(); ++block) {
      regions.push_back(
          {tensors_[tensor].input + operation.offset(extents.input, block),
           operation.size.of(block),
           describe(operation.collective).reduces
               ? operand_pattern(types_of(operation), operation.reduction, seed_of(tensor, block),
                                 member.rank, member.ranks)
               : copy_pattern(types_of(operation), seed_of(tensor, block), member.rank)});
    }
    // An output that the launch allocates cannot be poisoned; the new seed exposes stale data.
    if (workload_.allocation == Allocation::once) {
      add_poison(regions, operation, extents, tensors_[tensor]);
    }
    if (regions.size() >= kRegionsAtOnce) {
      executable_.fill(regions);
      regions.clear();
    }
  }
  executable_.fill(regions);
}

WrongData Validator::check() const {
  Findings findings(executable_);
  for (std::size_t tensor = 0; tensor < workload_.operations.size(); ++tensor) {
    const Operation& operation = workload_.operations[tensor];
    const Member member = operation.place_of(group_.member());
    const Blocks output = operation.extents(member).output;
    for (std::uint64_t block = output.first; block < output.end(); ++block) {
      const Source source = describe(operation.collective).source(operation.role(member), block);
      const PatternSeed seed = seed_of(tensor, source.block);
      const bool reduced = source.rank == kEveryRank;
      findings.add(
          {tensors_[tensor].output + operation.offset(output, block), operation.size.of(block),
           reduced ? result_pattern(types_of(operation), operation.reduction, seed, member.ranks)
                   : copy_pattern(types_of(operation), seed, source.rank)},
          {tensor, operation.size.of({output.first, block - output.first}),
           reduced ? kEveryRank
                   : group_.job_rank(operation.group ? operation.group->at(
                                                           static_cast<std::size_t>(source.rank))
                                                     : source.rank)});
    }
  }
  findings.flush();
  return findings.wrong();
}

void require_right_data(const WrongData& own, std::string_view launch, const World& world) {
  const std::uint64_t wrong = world.sum(own.elements);
  if (wrong == 0) {
    return;
  }
  std::optional<std::string> message;
  if (own.first) {
    message = fmt::format("{}: {}, {}", launch, world.who(world.rank()), *own.first);
  }
  const std::string first = world.first_message(message).value_or("");
  const std::uint64_t ranks = world.sum(message ? 1 : 0);
  throw CaseFailure(
      {.reason = fmt::format("wrong data after {}; in all, {} on {}", first,
                             count_of(wrong, "wrong element"), count_of(ranks, "rank")),
       .wrong = wrong,
       .rank = world.first_rank(message.has_value())});
}

}  // namespace collbench
