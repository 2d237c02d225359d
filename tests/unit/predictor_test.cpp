#include "collbench/tools/analysis/predictor.hpp"

#include <gmock/gmock.h>

#include "collbench/core/case/case.hpp"

namespace collbench {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr int kGpusOfANode = 4;
constexpr std::uint64_t kMegabytes = 1'000'000;

// A made-up cluster, whose sweeps have no start-up time.
class PredictorTest : public testing::Test {
 protected:
  void sweep(CollectiveId collective, int nodes, std::string_view groups, double us_per_megabyte) {
    const std::vector<int> hosts =
        mapped(numbers_below(nodes * kGpusOfANode), [](int rank) { return rank / kGpusOfANode; });
    collbench::Run& run = runs_.emplace_back();
    run.info.backend = backend_;
    run.info.ranks = mapped(hosts, [](int host) { return RankInfo{std::to_string(host), "GPU"}; });
    run.info.partition = std::make_shared<const Partition>(
        make_partition(groups.empty() ? GroupSpec{} : parse_groups(groups), hosts));
    for (std::uint64_t count = 1; count <= 1U << 30U; count *= 4) {
      BatchCase batch{collective};
      batch.layout = std::make_shared<const Layout>(Layout{std::to_string(count), {count}});
      CaseRecord record{identify({batch, run.info.partition})};
      record.time_us = us_per_megabyte * static_cast<double>(record.id.bytes) / kMegabytes;
      record.metrics = rate_metrics(record.id, record.time_us);
      run.cases.push_back(record);
    }
    run = merge_repetitions(run);
  }

  Predictor& job_on(int nodes, Borrowing borrowing = Borrowing::refused) {
    return predictor_.emplace(set_.emplace("", runs_), JobSize{nodes * kGpusOfANode}, borrowing);
  }

  // A call of one megabyte among `size` ranks that lie `stride` apart.
  static Operation call(CollectiveId collective, int size, int stride) {
    const auto members = mapped(numbers_below(size), [&](int member) { return member * stride; });
    return {collective,
            DType::uint8,
            Reduction::sum,
            0,
            kMegabytes / describe(collective).blocks(size).count,
            std::make_shared<const std::vector<int>>(members)};
  }

  static Operation with_peer(CollectiveId direction, int peer, std::uint64_t megabytes = 1) {
    return {direction, DType::uint8, Reduction::sum, peer, megabytes * kMegabytes};
  }

  Estimate estimate(const std::vector<Operation>& launch, int rank = 0) {
    return predictor_->estimate_step(std::array{CountedLaunch{launch, Copies::none, rank}}).front();
  }

  double time_of(const Operation& operation, int rank = 0) {
    return estimate({operation}, rank).time_us;
  }

  std::string sweep_missing_for(const Operation& operation) {
    try {
      return fmt::format("none; it takes {} us", time_of(operation));
    } catch (const MissingSweep& missing) {
      return missing.command;
    }
  }

  std::string backend_ = "nccl";

 private:
  std::vector<collbench::Run> runs_;
  std::optional<RunSet> set_;
  std::optional<Predictor> predictor_;
};

TEST_F(PredictorTest, AGroupIsTimedByTheSweepOfItsShape) {
  using enum CollectiveId;
  sweep(allgather, 4, "", 10);
  sweep(allgather, 4, "node", 2);
  sweep(allgather, 4, "rail", 33);
  sweep(allgather, 4, "stride:2", 21);
  sweep(allgather, 4, "size:2", 3);
  sweep(allgather, 4, "0,1", 1);
  const Predictor& predictor = job_on(4);
  EXPECT_EQ(predictor.ranks_on_a_node(), kGpusOfANode);
  EXPECT_NEAR(time_of(call(allgather, 16, 1)), 10, 1e-6);
  EXPECT_NEAR(time_of(call(allgather, 4, 1)), 2, 1e-6);
  EXPECT_NEAR(time_of(call(allgather, 4, 4)), 33, 1e-6);
  EXPECT_NEAR(time_of(call(allgather, 8, 2)), 21, 1e-6);
  EXPECT_NEAR(time_of(call(allgather, 2, 1)), 3, 1e-6);
  EXPECT_THAT(predictor.missing_sweeps(), IsEmpty());
}

TEST_F(PredictorTest, OtherShapesAreDerivedByTheBytesOnTheBusiestPath) {
  using enum CollectiveId;
  sweep(allgather, 1, "", 3);
  sweep(allgather, 4, "", 15);
  sweep(alltoall, 4, "", 30);
  Predictor& predictor = job_on(4);
  EXPECT_NEAR(time_of(call(allgather, 2, 1)), 3 * (1.0 / 2) / (3.0 / 4), 1e-6);
  EXPECT_NEAR(time_of(call(allgather, 8, 1)), 15 * (7.0 / 8) / (15.0 / 16), 1e-6);
  EXPECT_NEAR(time_of(call(alltoall, 2, 4)), 30 * (1.0 / 2) / (3.0 / 4), 1e-6);
  predictor.forget_notes();
  const Estimate rail = estimate({call(allgather, 4, 4)});
  EXPECT_NEAR(rail.time_us, 4 * 15 * (3.0 / 4) / (15.0 / 16), 1e-6);
  EXPECT_GT(rail.high_us, 2 * rail.time_us);
  EXPECT_THAT(predictor.notes(), Contains(HasSubstr("range: allgather on 4 ranks across 4 nodes")));
  EXPECT_THAT(predictor.missing_sweeps(),
              ElementsAre("bench_allgather --groups rail -b 1K -e 1G -f 2 --timing pipelined on 4 "
                          "nodes of 4 ranks"));
}

TEST_F(PredictorTest, OneNodeAndTheNetworkSayNothingOfEachOther) {
  using enum CollectiveId;
  sweep(allgather, 2, "node", 3);
  sweep(alltoall, 2, "", 30);
  job_on(2, Borrowing::allowed);
  EXPECT_THAT(sweep_missing_for(call(allgather, 2, 4)), HasSubstr("allgather --groups rail"));
  EXPECT_THAT(sweep_missing_for(call(broadcast, 4, 1)), HasSubstr("on 1 node of 4 ranks"));
}

TEST_F(PredictorTest, SendsAreTimedByWhereTheirPeersAre) {
  using enum CollectiveId;
  sweep(sendrecv, 4, "", 20);
  sweep(sendrecv, 4, "node", 2);
  sweep(sendrecv, 4, "rail", 50);
  const Predictor& predictor = job_on(64);
  EXPECT_NEAR(time_of(with_peer(send, 1)), 2, 1e-6);
  EXPECT_NEAR(time_of(with_peer(send, 4), 3), 20, 1e-6);
  EXPECT_NEAR(time_of(with_peer(recv, 128)), 50, 1e-6);
  EXPECT_NEAR(estimate({with_peer(send, 8, 2), with_peer(recv, 8, 3)}).time_us, 150, 1e-6);
  Operation shift = call(alltoallv, 4, 1);
  constexpr std::uint64_t kM = kMegabytes;
  shift.size = TensorSize::matrix({0, kM, 0, 0, 0, 0, kM, 0, 0, 0, 0, kM, kM, 0, 0, 0});
  EXPECT_NEAR(time_of(shift), 2, 1e-6);
  EXPECT_THAT(predictor.missing_sweeps(), IsEmpty());
}

TEST_F(PredictorTest, ARingOfAllRanksLeavesOpenWhetherTheyShareANic) {
  sweep(CollectiveId::sendrecv, 2, "", 20);
  job_on(2);
  const Estimate sent = estimate({with_peer(CollectiveId::send, 4)});
  EXPECT_NEAR(sent.time_us, 20, 1e-6);
  EXPECT_GT(sent.high_us, 80);
}

TEST_F(PredictorTest, RanksInHostMemoryAreTakenToShareANic) {
  backend_ = "mpi";
  sweep(CollectiveId::sendrecv, 2, "", 20);
  job_on(2);
  EXPECT_NEAR(time_of(with_peer(CollectiveId::send, 4)), 80, 1e-6);
}

TEST_F(PredictorTest, AnUnevenAllToAllTakesAsLongAsItsBusiestRank) {
  sweep(CollectiveId::alltoall, 1, "size:2", 5);
  job_on(1);
  Operation skewed = call(CollectiveId::alltoallv, 2, 1);
  skewed.size = TensorSize::matrix({3 * kMegabytes, kMegabytes, 3 * kMegabytes, kMegabytes});
  EXPECT_NEAR(time_of(skewed), 5 * 6, 1e-6);
}

TEST_F(PredictorTest, OnlyKindredCollectivesAreBorrowedAndOnlyOnRequest) {
  using enum CollectiveId;
  sweep(allreduce, 2, "", 20);
  job_on(2);
  EXPECT_THAT(sweep_missing_for(call(allgather, 8, 1)), HasSubstr("bench_allgather"));
  const Predictor& predictor = job_on(2, Borrowing::allowed);
  EXPECT_NEAR(time_of(call(allgather, 8, 1)), 10, 1e-6);
  EXPECT_THAT(predictor.notes(), Contains(HasSubstr("(from allreduce)")));
  EXPECT_THAT(sweep_missing_for(call(alltoall, 8, 1)), HasSubstr("bench_alltoall"));
  EXPECT_THAT(sweep_missing_for(with_peer(send, 4)), HasSubstr("bench_sendrecv --groups rail"));
}

TEST_F(PredictorTest, RareCallsGetAStandInOrNoTime) {
  using enum CollectiveId;
  sweep(allreduce, 2, "", 35);
  Predictor& predictor = job_on(2);
  const std::vector<Operation> calls{call(allreduce, 8, 1), call(broadcast, 8, 1),
                                     call(allreduce, 4, 1)};
  std::vector<CountedLaunch> step = mapped(calls, [](const Operation& each) {
    return CountedLaunch{{&each, 1}};
  });
  step.front().times = 100;
  const std::vector<Estimate> times = predictor.estimate_step(step);
  EXPECT_NEAR(times[1].time_us, 35 / (2 * 7.0 / 8), 1e-6);
  EXPECT_EQ(times[2].time_us, 0);
  EXPECT_THAT(predictor.notes(), Contains(HasSubstr("timed from the sweep of allreduce")));
  EXPECT_THAT(predictor.notes(), Contains(HasSubstr("left out")));
  step.front().times = 90;
  EXPECT_THROW(predictor.estimate_step(step), MissingSweep);
}

}  // namespace
}  // namespace collbench
