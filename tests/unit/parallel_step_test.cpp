#include "collbench/sources/parallel/parallel_step.hpp"

#include "collbench/core/plan/step_plan.hpp"
#include "collbench/sources/models/readers.hpp"
#include "collbench/tools/planning/pipeline_clock.hpp"
#include "property.hpp"

namespace collbench {
namespace {

// Its vocabulary is odd, so that tensor-parallel ranks hold different shares of it.
Transformer awkward_mixtral() {
  return transformer_of(model_from_config(parse_json(R"({"model_type": "mixtral", "vocab_size": 101,
      "hidden_size": 24, "intermediate_size": 20, "num_hidden_layers": 4, "num_attention_heads": 4,
      "num_key_value_heads": 2, "num_local_experts": 4})")));
}

ParallelJob any_parallel_job() {
  const bool is_megatron = any_in(0, 1) == 1;
  ParallelJob job{.framework = is_megatron ? FrameworkId::megatron : FrameworkId::torchtitan,
                  .tp = any_in(1, 2),
                  .pp = any_in(1, 2),
                  .dp = 2,
                  .cp = any_in(1, 2),
                  .ep = any_in(1, 2),
                  .fsdp = is_megatron ? 1 : 2,
                  .sequence_length = 24,
                  .microbatches = 2,
                  .sequence_parallel = true};
  job.skew = job.ep > 1 && any_in(0, 1) == 1 ? 1.3 : 1;
  return job;
}

// Each process builds only a sample of the ranks, and they all add up their times row by row.
RC_GTEST_PROP(ParallelStep, HasTheSameRowsAndStreamsWhicheverRankBuildsIt, ()) {
  const Transformer model = awkward_mixtral();
  const ParallelJob job = any_parallel_job();
  RC_PRE(!describe(job.framework).objection(model, job));
  const auto outline_on = [&](int rank) {
    const auto step = parallel_step("tiny", model, job, rank).step;
    const Plan plan = make_step_plan(*step, {.compute_slices = 1}, {rank, job.ranks()}, nullptr);
    const auto rows = mapped(step->rows, [](const StepRow& row) {
      return std::tuple(row.group_kind, row.call.size.largest(), row.transfers);
    });
    return std::pair(rows, plan.streams);
  };
  const int rank = any_in(0, job.ranks() - 1);
  RC_ASSERT(outline_on(rank) == outline_on(0));
}

TEST(PipelineClock, AStreamHidesBehindComputeUntilItIsAwaited) {
  TimedPass pass;
  pass.work(kComputeStream, 2);
  pass.wait({kParameterStream, kComputeStream});
  pass.work(kParameterStream, 5);
  pass.work(kComputeStream, 1);
  const std::vector<std::size_t> twice{0, 0};
  const auto end_us = [&] { return end_of_step(std::array{TimedStage{{pass}, twice}}, 1); };
  EXPECT_EQ(end_us(), 2 + 5 + 5);
  pass.wait({kComputeStream, kParameterStream});
  EXPECT_EQ(end_us(), 2 * (2 + 5));
}

TEST(PipelineClock, AMessageStartsWhenBothStagesHaveReachedIt) {
  const std::array send{message(CollectiveId::send, DType::bfloat16, 1, 8)};
  const std::array receive{message(CollectiveId::recv, DType::bfloat16, 1, 0)};
  std::array<TimedPass, 2> passes;
  passes[0].work(kMainStream, 1);
  passes[0].exchange(kMainStream, 10, send);
  passes[1].exchange(kMainStream, 10, receive);
  passes[1].work(kMainStream, 100);
  const std::vector<std::size_t> twice{0, 0};
  EXPECT_EQ(
      end_of_step(std::array{TimedStage{{passes[0]}, twice}, TimedStage{{passes[1]}, twice}}, 8),
      1 + 2 * (10 + 100));
}

}  // namespace
}  // namespace collbench
