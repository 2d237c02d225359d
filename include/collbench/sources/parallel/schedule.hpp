// What one rank does in a parallel step: its calls, its arithmetic, and what waits for what.
#pragma once

#include <cstdint>
#include <memory>
#include <variant>
#include <vector>

#include "collbench/core/workload/streams.hpp"
#include "collbench/core/workload/training_step.hpp"
#include "collbench/sources/parallel/job.hpp"

namespace collbench {

// The calls inside the layers and between the stages.
inline constexpr std::size_t kMainStream = 0;
// The calls on parameters and gradients, which can run beside those.
inline constexpr std::size_t kParameterStream = 1;
// HSDP's all-reduces between replicas.
inline constexpr std::size_t kReplicaStream = 2;
inline constexpr std::size_t kScheduleStreams = 3;

// One launch: a collective, or sends and receives that are posted together. A collective with
// copies has an operation for each tensor. The size of an uneven all-to-all is its whole matrix.
struct Communication {
  Parallelism kind;
  std::vector<Operation> operations;
  std::size_t stream = kMainStream;
  Copies copies = Copies::none;

  bool joins_stages() const {
    return kind == Parallelism::pp && describe(operations.front().collective).has_peer;
  }
};

struct Arithmetic {
  double flops = 0;  // This rank's.
};

// Each stream does its work in order, and waits for another only where a StreamWait says so.
using ScheduleEvent = std::variant<Communication, Arithmetic, StreamWait>;

// A stretch that a step may repeat, such as one microbatch's forward pass through a stage, or one
// exchange between stages. Sends and receives between stages have a pass to themselves.
struct Pass {
  std::vector<ScheduleEvent> events;
  double kept_bytes = 0;  // The activations that it leaves behind; negative if it frees them.

  void compute(double flops);
  // Launches the calls once the compute so far has ended, and lets later compute run beside them.
  // Like `call`, it drops a collective whose group has one rank.
  void start(Communication communication);
  // Later compute waits for all that this stream has been given.
  void await(std::size_t stream = kMainStream);
  // A call that the compute waits for.
  void call(Parallelism kind, const Operation& operation);
};

struct RankSchedule {
  std::vector<Pass> passes;
  std::vector<std::size_t> order;  // Indices of `passes`. All streams end before the next step.
  // Parameters, gradients and optimizer state, and the largest buffers that are live beside the
  // kept activations.
  double resident_bytes = 0;

  std::size_t add(Pass pass);  // Returns its index, and does not put it into the order.
  double peak_bytes() const;
  double flops() const;
  std::size_t launches() const;
};

// `size` ranks that lie `stride` apart, among them this rank. Operation::group takes `members`.
struct StridedGroup {
  StridedGroup(const ParallelJob& job, int rank, int stride, int size);

  int size;
  int place;  // This rank's.
  std::shared_ptr<const std::vector<int>> members;

  Operation operation(CollectiveId collective, DType dtype, TensorSize count,
                      Reduction reduction = Reduction::sum) const;
};

// A send to that rank of the job, or a receive from it.
Operation message(CollectiveId direction, DType dtype, std::uint64_t count, int peer);

}  // namespace collbench
