// What the program's own calls of MPI mean to the GPUs. The linker sends them through here.

#include <mpi.h>

#include "device.hpp"
#include "scenario.hpp"

namespace {

void pass_barrier() {
  gpu_double::device().barrier_since_broadcast = true;
  gpu_double::device().skew_us = gpu_double::setting("DOUBLE_SKEW_US");
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names.
extern "C" {

decltype(MPI_Barrier) __real_MPI_Barrier;
decltype(MPI_Ibarrier) __real_MPI_Ibarrier;
decltype(MPI_Ibcast) __real_MPI_Ibcast;

int __wrap_MPI_Barrier(MPI_Comm comm) {
  pass_barrier();
  return __real_MPI_Barrier(comm);
}

int __wrap_MPI_Ibarrier(MPI_Comm comm, MPI_Request* request) {
  pass_barrier();
  return __real_MPI_Ibarrier(comm, request);
}

int __wrap_MPI_Ibcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm,
                      MPI_Request* request) {
  gpu_double::device().barrier_since_broadcast = false;
  return __real_MPI_Ibcast(buffer, count, type, root, comm, request);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
