#include "collbench/results/result_json.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "collbench/base/text.hpp"
#include "collbench/core/workload/buckets.hpp"
#include "collbench/results/step_breakdown.hpp"
#include "collbench/results/table.hpp"

namespace collbench {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

Case on_two_ranks(decltype(Case::kind) kind) {
  return {std::move(kind), std::make_shared<const Partition>(Partition{.groups = {{0, 1}}})};
}

BatchCase batch_with(const std::vector<TensorSize>& sizes) {
  return {.layout = std::make_shared<const Layout>(Layout{derived_name(sizes), sizes})};
}

Case small_step() {
  StepBuilder builder;
  builder.issue(StepPhase::replay,
                {{CollectiveId::allreduce, DType::float32, Reduction::sum, 0, 8}}, Copies::none);
  return on_two_ranks(StepCase{"job", std::make_shared<const TrainingStep>(builder.build())});
}

Run run_of(const Case& spec, std::vector<double> samples_us) {
  Run run = start_run({.backend = "mpi"});
  summarize_samples(run.cases.emplace_back(
      CaseRecord{.id = identify(spec), .samples_us = std::move(samples_us)}));
  return run;
}

std::vector<Case> one_of_each_kind() {
  BatchCase batch = batch_with({8, TensorSize::uneven({5, 4})});
  batch.wire = DType::bfloat16;
  batch.strategy = {.name = "bucketed", .fusion = Fusion::buckets, .limit_bytes = 4096, .lanes = 2};
  std::vector cases{on_two_ranks(batch), small_step(),
                    on_two_ranks(LinkCase{batch_with({8}), {"from:a:1/to:b", 0, 1}})};
  cases[0].overlap_us = 0;
  cases[1].share_gpu = true;
  return cases;
}

TEST(ResultFile, ACaseIsIdentifiedByItsFieldsWhateverItsName) {
  for (const Case& spec : one_of_each_kind()) {
    auto run = run_of(spec, {1, 2.5, 4});
    run.cases[0].name = "renamed";
    const CaseRecord read = parse_result(result_text(run)).cases.at(0);
    EXPECT_EQ(name_of(read.id), name_of(spec));
    EXPECT_EQ(read.id.kind, identify(spec).kind);
    EXPECT_EQ(read.id.layout->sizes, identify(spec).layout->sizes);
    EXPECT_EQ(read.time_us, 2.5);
    EXPECT_THAT(read.samples_us, ElementsAre(1, 2.5, 4));
    for (const MetricValue& written : run.cases[0].metrics) {
      EXPECT_EQ(read.metrics[*written.metric], written.value) << written.metric->key;
    }
  }
}

TEST(ResultFile, TheFirstReleasesNamesMigrateToTheSameAxes) {
  for (const Case& spec : one_of_each_kind()) {
    const CaseId id = migrate_name(name_of(spec)).value();
    EXPECT_EQ(id.kind, identify(spec).kind);
    EXPECT_EQ(id.settings, identify(spec).settings);
    EXPECT_EQ(name_of(id), name_of(spec));
  }
  const CaseId id = migrate_name("reduce/8/int8/hybrid/in_place/ranks:4/root:1/agg:3").value();
  EXPECT_EQ(id.number("root"), 1);
  EXPECT_EQ(id.number("pack_below"), kDefaultPackBelow);
  EXPECT_EQ(id.setting("op"), "sum");
  EXPECT_EQ(id.setting("agg"), "3");
  for (const char* name : {"", "reduce/8/int8/each/ranks:4", "step/m/int8/ddp/ranks:0"}) {
    EXPECT_FALSE(migrate_name(name)) << name;
  }
}

TEST(CaseAxes, TheDefaultsOfNamesAreThoseOfTheOptions) {
  BatchCase batch = batch_with({8});
  batch.strategy = {
      .name = "bucketed", .fusion = Fusion::buckets, .limit_bytes = kDefaultBucketBytes};
  Case spec = on_two_ranks(batch);
  for (const TimingMethod method :
       {TimingMethod::pipelined, TimingMethod::nccl_tests, TimingMethod::osu}) {
    spec.pacing = usual_pacing(method);
    EXPECT_THAT(identify(spec).settings, ElementsAre(FieldsAre("timing", name_of(method))));
  }
}

TEST(StepBreakdown, GivesEachKindOfGroupItsTimeInSeconds) {
  const auto row = [](const char* group, std::uint64_t size, double call_us) {
    return StepShare{"replay", group, "allreduce", "float16", size, 2, 100, 0, call_us};
  };
  const std::vector cases{small_step()};
  auto run = run_of(cases[0], {4e6});
  add_breakdown(run.cases[0], {row("dp", 7, 1.5e6), row("tp", 8, 1e6), row("tp", 9, 1.25e6)});
  const std::string table = Table(cases).rows(run, 0);
  EXPECT_THAT(table, ContainsRegex("latency s .*\njob +1 +32 +4.000 "));
  EXPECT_THAT(table, ContainsRegex("  tp +4 +200 +2.250 +56.2%[^\n]*\n"
                                   "    allreduce float16 9 [^\n]*\n"
                                   "    allreduce float16 8 [^\n]*\n"
                                   "  dp +2 +100 +1.500 +37.5%"));
  const CaseRecord read = parse_result(result_text(run)).cases.at(0);
  ASSERT_EQ(read.group_kinds.size(), 2);
  EXPECT_EQ(read.group_kinds[0].group, "tp");
  EXPECT_EQ(read.group_kinds[0].time_us, 2.25e6);
  EXPECT_EQ(read.breakdown.at(0).group, "dp");
  EXPECT_THAT(result_text(run), HasSubstr("\"replay_us\": 3750000.0"));
}

}  // namespace
}  // namespace collbench
