#include "collbench/mpi/calls.hpp"

#include <climits>

#include "collbench/mpi/sum_kernels.hpp"
#include "collbench/world/communicator.hpp"

namespace collbench {
namespace {

const SumKernels& best_sum_kernels() {
  static const SumKernels best = available_sum_kernels().front();
  return best;
}

template <SumKernel SumKernels::*kKernel, typename Count>
// NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI's.
void user_sum(void* in, void* inout, Count* count, MPI_Datatype* /*type*/) {
  (best_sum_kernels().*kKernel)(static_cast<const std::uint16_t*>(in),
                                static_cast<std::uint16_t*>(inout),
                                static_cast<std::size_t>(*count));
}

template <SumKernel SumKernels::*kKernel>
MPI_Op create_sum() {
  constexpr int kCommutes = 1;
  MPI_Op op = MPI_OP_NULL;
#if MPI_VERSION >= 4
  check_mpi(MPI_Op_create_c(user_sum<kKernel, MPI_Count>, kCommutes, &op), "MPI_Op_create_c");
#else
  check_mpi(MPI_Op_create(user_sum<kKernel, int>, kCommutes, &op), "MPI_Op_create");
#endif
  return op;
}

// MPI spells each collective in up to six ways, which differ only in the type of the count and in
// their last arguments. `invoke(function, count, last...)` supplies all that they share.
struct Spelling {
  CallMode mode;
  std::uint64_t count;
  MPI_Request* request;

  template <typename Count, typename Invoke, typename Blocking, typename Nonblocking,
            typename Persistent>
  int pick(Invoke invoke, Blocking blocking, Nonblocking nonblocking,
           [[maybe_unused]] Persistent persistent) const {
    const auto elements = static_cast<Count>(count);
    if (mode == CallMode::blocking) {
      return invoke(blocking, elements);
    }
    if constexpr (kHasMpi4) {
      if (mode == CallMode::persistent) {
        return invoke(persistent, elements, MPI_INFO_NULL, request);
      }
    }
    return invoke(nonblocking, elements, request);
  }
};

// The large-count forms are kept for counts that need them: few profilers intercept them.
#if MPI_VERSION >= 4
#define COLLBENCH_CALL(spelling, invoke, blocking, nonblocking)                                   \
  check_mpi(                                                                                      \
      (spelling).count <= INT_MAX                                                                 \
          ? (spelling).pick<int>(invoke, blocking, nonblocking, blocking##_init)                  \
          : (spelling).pick<MPI_Count>(invoke, blocking##_c, nonblocking##_c, blocking##_init_c), \
      #blocking)
#else
#define COLLBENCH_CALL(spelling, invoke, blocking, nonblocking) \
  check_mpi((spelling).pick<int>(invoke, blocking, nonblocking, nullptr), #blocking)
#endif

}  // namespace

MpiCalls::MpiCalls()
    : float16_sum_(create_sum<&SumKernels::float16>()),
      bfloat16_sum_(create_sum<&SumKernels::bfloat16>()) {}

MpiCalls::~MpiCalls() {
  MPI_Op_free(&float16_sum_);
  MPI_Op_free(&bfloat16_sum_);
}

MPI_Op MpiCalls::sum_of(DType dtype) const {
  switch (dtype) {
    case DType::float16:
      return float16_sum_;
    case DType::bfloat16:
      return bfloat16_sum_;
    case DType::float32:
      break;
  }
  return MPI_SUM;
}

void MpiCalls::issue(const Call& call, const Storage& storage, MPI_Comm comm, CallMode mode,
                     MPI_Request& request) const {
  const Operation& operation = call.operation;
  const Spelling spelling{mode, operation.count, &request};
  const void* const send = call.in_place ? MPI_IN_PLACE : storage.at(call.send);
  void* const receive = storage.at(call.receive);
  MPI_Datatype type = operation.dtype == DType::float32 ? MPI_FLOAT : MPI_UINT16_T;

  const auto moving = [&](auto function, auto count, auto... last) {
    return function(send, count, type, receive, count, type, comm, last...);
  };
  const auto reducing = [&](auto function, auto count, auto... last) {
    return function(send, receive, count, type, sum_of(operation.dtype), comm, last...);
  };
  switch (operation.collective) {
    case CollectiveId::allgather:
      return COLLBENCH_CALL(spelling, moving, MPI_Allgather, MPI_Iallgather);
    case CollectiveId::allreduce:
      return COLLBENCH_CALL(spelling, reducing, MPI_Allreduce, MPI_Iallreduce);
  }
}

std::string_view sum_instructions() {
  return best_sum_kernels().instructions;
}

}  // namespace collbench
