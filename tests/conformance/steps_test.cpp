// Training steps, and --overlap on them and on layouts.
#include <gmock/gmock.h>
#include <algorithm>

#include "../double/clock.hpp"
#include "cases.hpp"
#include "collbench/core/measure/comparison.hpp"
#include "collbench/core/measure/overlap.hpp"
#include "collbench/core/measure/step_check.hpp"
#include "collbench/sources/models/readers.hpp"
#include "collbench/sources/models/sharding.hpp"
#include "collbench/sources/steps/step_file.hpp"
#include "session.hpp"

namespace collbench::conformance {
namespace {

using testing::DoubleNear;

// Enough on the double for each unit's compute to outlast the collectives beside it.
constexpr std::uint64_t kAmpleSlices = 4096;
constexpr double kAllTheCopies = 0.1;

// Three blocks whose rows divide by no rank count, with tensors on both sides of ZeRO-3's
// threshold; then a scalar and an empty tensor.
Model awkward_model() {
  Model model = model_from_config(parse_json(R"({"model_type": "llama", "num_hidden_layers": 3,
      "hidden_size": 7, "intermediate_size": 14291, "vocab_size": 14293, "num_attention_heads": 1,
      "head_dim": 5})"));
  model.add("scale", {});
  model.add("unused", {0, 3});
  model.name = "awkward";
  return model;
}

TrainingStep every_collective_twice(int ranks) {
  StepFile file{ranks};
  for (const std::uint64_t count : {333, 0, 333, 1}) {
    for (const Collective& collective : collectives()) {
      file.calls[kEveryRank].push_back(
          {{collective.id, count == 1 ? DType::int64 : DType::bfloat16,
            count == 1 ? Reduction::max : Reduction::sum, ranks - 1, count}});
    }
  }
  return match_calls(file);
}

// A scheme, or `trace`.
Case step_case(const std::string& source, bool overlaps) {
  const int ranks = session().group->partition().group_size();
  const auto scheme = std::ranges::find(kSchemeNames, source) - kSchemeNames.begin();
  Case spec = case_of(StepCase{
      source, std::make_shared<const TrainingStep>(
                  source == "trace" ? every_collective_twice(ranks)
                                    : step_of(awkward_model(), {static_cast<Scheme>(scheme), ranks,
                                                                DType::float32, 1U << 20U}))});
  spec.overlap_us = overlaps ? std::optional<std::uint64_t>(0) : std::nullopt;
  spec.load.compute_slices = overlaps ? kAmpleSlices : 0;
  return spec;
}

CaseRecord measured(const Case& spec) {
  Runner runner(*session().backend, *session().group, session().timeline);
  const Case* const only = &spec;
  return compare(runner, {&only, 1}, {.warmups = 0, .repeats = 1}).front();
}

class Steps : public testing::TestWithParam<std::string> {};

TEST_P(Steps, GiveTheRightDataAndTimesThatAddUp) {
  const CaseRecord result = measured(step_case(GetParam(), false));
  ASSERT_TRUE(result.is_ok() && result.checked) << result.failure.reason;
  const double step_us = result.samples_us.at(0);
  std::map<std::string, double> by_phase;
  double phases_us = 0;
  for (const StepShare& row : result.breakdown) {
    by_phase[row.phase] += row.time_us;
    phases_us += row.time_us;
  }
  EXPECT_THAT(by_phase, testing::Each(testing::Pair(testing::_, testing::Gt(0))));
  EXPECT_LE(phases_us, step_us + 1);
  if (!is_on_the_double()) {
    return;
  }
  EXPECT_THAT(phases_us, DoubleNear(step_us, 1e-3));
  for (const StepShare& row : result.breakdown) {
    EXPECT_THAT(row.time_us,
                DoubleNear(row.bytes == 0 ? 0 : static_cast<double>(row.calls), kAllTheCopies));
  }
}

TEST_P(Steps, GiveTheRightDataWhenRecorded) {
  for (const bool overlaps : {false, true}) {
    Case spec = step_case(GetParam(), overlaps);
    const auto plain = is_on_the_double() ? measured(spec).samples_us : std::vector<double>();
    std::get<StepCase>(spec.kind).graph = true;
    if (const auto why = session().backend->why_unsupported(plan_to_screen(spec))) {
      GTEST_SKIP() << *why;
    }
    const CaseRecord result = measured(spec);
    ASSERT_TRUE(result.is_ok() && result.checked) << result.failure.reason;
    if (!plain.empty()) {
      EXPECT_THAT(result.samples_us.at(0), DoubleNear(plain.at(0), kAllTheCopies));
    }
  }
}

TEST_P(Steps, OverlapAllButTheirFirstGathersAndLastReductions) {
  const CaseRecord result = measured(step_case(GetParam(), true));
  ASSERT_TRUE(result.is_ok() && result.checked) << result.failure.reason;
  const Metrics& figures = result.metrics;
  EXPECT_GT(figures["compute_us"].value(), 0);
  EXPECT_GT(figures["compute_slowdown"].value(), 0);
  EXPECT_FALSE(result.breakdown.empty());
  if (!is_on_the_double()) {
    return;
  }
  EXPECT_THAT(figures["compute_us"].value(),
              DoubleNear(kAmpleSlices * gpu_double::kSliceMicroseconds, 1e-3));
  EXPECT_THAT(figures["compute_slowdown"].value(), DoubleNear(1, 1e-3));
  // ZeRO-3 also exposes the root's second gather, three buckets in all, and 20 small tensors.
  const std::map<std::string, double> exposed{{"fsdp1", 4}, {"fsdp2", 4}, {"zero3", 26},
                                              {"ddp", 1},   {"none", 1},  {"trace", 0}};
  EXPECT_THAT(figures["exposed_us"].value(), DoubleNear(exposed.at(GetParam()), kAllTheCopies));
}

// Runs nothing for one part, as a lost collective would.
class Skipper final : public Executable {
 public:
  Skipper(Executable& real, std::size_t skipped) : real_(real), skipped_(skipped) {}

  void construct() override { real_.construct(); }
  void fill(std::span<const Region> regions) override { real_.fill(regions); }
  CheckResult check(std::span<const Region> regions) override { return real_.check(regions); }
  void reset() override {}
  void launch(std::uint64_t /*batches*/) override {}
  Timing wait() override { return {}; }
  std::vector<double> mark_times() const override { return {}; }
  CopyTiming time_copies() override { return {}; }
  void run_part(std::size_t part) override {
    if (part != skipped_) {
      real_.run_part(part);
    }
  }

 private:
  Executable& real_;
  std::size_t skipped_;
};

TEST(StepCheck, NamesAnyBatchThatDidNotRun) {
  const Group& group = *session().group;
  const Case spec = step_case("fsdp2", false);
  const Plan plan = plan_of(spec, group.member());
  Workspace workspace(*session().backend, group);
  const std::unique_ptr<Executable> executable = workspace.prepare(plan);
  executable->construct();
  std::uint64_t seed = 0;
  for (std::size_t part = 0; part < plan.parts.size(); ++part) {
    Skipper skipper(*executable, part);
    const Operation& call = training_step_of(spec).batches[part].call;
    EXPECT_THAT(
        [&] { check_each_batch(training_step_of(spec), plan, skipper, group, seed, "the test"); },
        testing::ThrowsMessage<CaseFailure>(
            testing::HasSubstr(std::string(describe(call.collective).name) + " of " +
                               std::to_string(call.size.largest()))));
  }
}

INSTANTIATE_TEST_SUITE_P(Frameworks, Steps,
                         testing::Values("zero3", "fsdp1", "fsdp2", "ddp", "none", "trace"),
                         [](const auto& info) { return info.param; });

class Overlaps : public testing::TestWithParam<Variant> {};

TEST_P(Overlaps, GiveTheRightDataBesideTheCompute) {
  constexpr std::uint64_t kSlices = 40;  // More than one GEMM; on the double, less than the batch.
  Case spec = GetParam().to_case();
  spec.load.compute_slices = kSlices;
  if (const auto why = session().backend->why_unsupported(plan_to_screen(spec))) {
    ASSERT_TRUE(strategy_of(spec).recorded) << *why;
    GTEST_SKIP() << *why;
  }
  const CaseRecord result = measured(spec);
  ASSERT_TRUE(result.is_ok() && result.checked) << result.failure.reason;
  const Metrics& figures = result.metrics;
  EXPECT_GT(figures["compute_us"].value(), 0);
  if (is_on_the_double()) {
    EXPECT_THAT(figures["compute_us"].value(),
                DoubleNear(kSlices * gpu_double::kSliceMicroseconds, 1e-3));
    EXPECT_THAT(
        result.samples_us.at(0),
        DoubleNear(std::max(figures["comm_us"].value(), figures["compute_us"].value()), 1e-3));
  }
}

INSTANTIATE_TEST_SUITE_P(Layouts, Overlaps,
                         testing::ValuesIn(combinations({{"--overlap --sizes=7,333,4097,2"},
                                                         {"--strategy=each", "--strategy=flat",
                                                          "--streams=3", "--graph --streams=2",
                                                          "--alloc=per-repeat"}})),
                         [](const auto& info) { return info.param.label(); });

TEST(Calibration, FindsTheSlicesForATime) {
  const Case spec = Variant{CollectiveId::allgather, {"--sizes=8", "--overlap=300"}}.to_case();
  Runner runner(*session().backend, *session().group, session().timeline);
  const Case* const only = &spec;
  const std::uint64_t slices = calibrate_compute(runner, {&only, 1}, {});
  EXPECT_EQ(session().world.max(static_cast<double>(slices)), static_cast<double>(slices));
  if (is_on_the_double()) {
    EXPECT_EQ(static_cast<double>(slices), 300 / gpu_double::kSliceMicroseconds);
  }
}

}  // namespace
}  // namespace collbench::conformance
