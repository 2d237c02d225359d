#include "expectations.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "../double/clock.hpp"
#include "collbench/core/measure/runner.hpp"
#include "session.hpp"

namespace collbench::conformance {
namespace {

// On NCCL 2.18, a rank copies its own block of a gather, a scatter or an alltoallv.
bool copies_own_block(const Call& call) {
  const Collective& collective = describe(call.operation.collective);
  return (collective.takes_matrix ||
          (collective.rooted && collective.sharded && call.member.rank == call.operation.root)) &&
         session().backend->describe().versions.front().value.starts_with("2.18.");
}

double time_on_the_double(const Call& call) {
  const Operation& operation = call.operation;
  const TensorSize& size = operation.size;
  if (!describe(operation.collective).takes_matrix && size.is_uneven()) {
    return static_cast<double>(
        std::ranges::count_if(size.shards(), [](auto count) { return count > 0; }));
  }
  if (!copies_own_block(call) && !size.is_uneven()) {
    return size.largest() > 0 ? 1 : 0;
  }
  const Extents extents = operation.extents(call.member);
  const auto rank = static_cast<std::uint64_t>(extents.input.count > 1 ? call.member.rank : 0);
  const std::uint64_t copied = copies_own_block(call) ? size.of(extents.input.first + rank) : 0;
  return (size.of(extents.input) + size.of(extents.output) > 2 * copied ? 1 : 0) +
         (copied > 0 && !call.in_place ? gpu_double::kCopyMicroseconds : 0);
}

double time_on_the_double(const Plan& plan) {
  double time_us = 0;
  for (const Action& action : plan.actions) {
    for (const Call& call : action.calls()) {
      time_us += time_on_the_double(call);
    }
    time_us += std::holds_alternative<Copy>(action.work) ? gpu_double::kCopyMicroseconds : 0;
  }
  return time_us;
}

// The double's clock counts collectives and copies, so this says that both events enclose the whole
// batch, and that each copy is one launch.
void expect_clock_to_cover_the_batch(const Case& spec, const CaseRecord& record) {
  double slowest_us = 0;
  for (int rank = 0; rank < spec.ranks(); ++rank) {
    slowest_us = std::max(slowest_us, time_on_the_double(plan_of(spec, {rank, spec.ranks()})));
  }
  const auto is_right = testing::DoubleNear(slowest_us, gpu_double::kCopyMicroseconds / 2);
  EXPECT_THAT(record.metrics["first_us"].value(), is_right);
  EXPECT_THAT(record.samples_us, testing::Each(is_right));
}

// No back end should refuse anything else, so the suite cannot pass by skipping.
bool may_be_refused(const BatchCase& id, int ranks) {
  return id.strategy.recorded || id.registration != Registration::none ||
         (ranks == 1 && id.reduction == Reduction::avg) ||
         (is_float8(id.wire.value_or(id.dtype)) && describe(id.collective).reduces) ||
         (describe(id.collective).exchanges && id.placement == Placement::in_place);
}

void expect_times(const Case& spec, const CaseRecord& record) {
  EXPECT_EQ(record.samples_us.size(), 2);
  EXPECT_EQ(record.rank_median_us.size(), session().world.size());
  EXPECT_GE(std::ranges::min(record.samples_us), 0);
  EXPECT_GE(std::ranges::max(record.samples_us), std::ranges::max(record.rank_median_us));
  const auto copy_pct = record.metrics["copy_pct"];
  EXPECT_EQ(copy_pct.has_value(), record.metrics["extra_bytes"] > 0);
  EXPECT_THAT(copy_pct.value_or(0), testing::AllOf(testing::Ge(0), testing::Le(100)));
  if (is_on_the_double()) {
    expect_clock_to_cover_the_batch(spec, record);
  }
}

}  // namespace

std::optional<std::string> expect_to_run_right(const Case& spec) {
  Backend& backend = *session().backend;
  if (auto why = backend.why_unsupported(plan_to_screen(spec))) {
    EXPECT_TRUE(may_be_refused(std::get<BatchCase>(spec.kind), spec.ranks())) << *why;
    return why;
  }
  Runner runner(backend, *session().group, session().timeline);
  const CaseRecord result = runner.run(spec, {.warmups = 0, .repeats = 2});
  EXPECT_TRUE(result.is_ok() && result.checked) << result.failure.reason;
  if (result.is_ok()) {
    expect_times(spec, result);
  }
  return std::nullopt;
}

}  // namespace collbench::conformance
