#include "collbench/world/world.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "collbench/workload/errors.hpp"

namespace collbench {
namespace {

constexpr std::chrono::milliseconds kSettleTime{100};

std::string host_name() {
  std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
  int length = 0;
  check_mpi(MPI_Get_processor_name(name.data(), &length), "MPI_Get_processor_name");
  return name.data();
}

// The cores that any of the host's ranks may run on.
int usable_cores(MPI_Comm host) {
  cpu_set_t own{};
  if (sched_getaffinity(0, sizeof own, &own) != 0) {
    // The call fails on a machine with more cores than the set can hold.
    std::ranges::fill(std::as_writable_bytes(std::span(&own, 1)), std::byte{0xFF});
  }
  cpu_set_t all{};
  check_mpi(MPI_Reduce(&own, &all, sizeof own, MPI_BYTE, MPI_BOR, 0, host), "MPI_Reduce");
  int cores = CPU_COUNT(&all);
  check_mpi(MPI_Bcast(&cores, 1, MPI_INT, 0, host), "MPI_Bcast");
  return cores;
}

}  // namespace

MpiRuntime::MpiRuntime() {
  // CUDA and NCCL start threads, but only this one calls MPI.
  int provided = 0;
  check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided), "MPI_Init_thread");
  // Inherited by every communicator, so that we report errors and choose the exit status.
  for (MPI_Comm comm : {MPI_COMM_WORLD, MPI_COMM_SELF}) {
    check_mpi(MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
  }
}

MpiRuntime::~MpiRuntime() {
  MPI_Finalize();
}

World::World()
    : Peers(Communicator::duplicate(MPI_COMM_WORLD), true),
      neighbours_(Communicator::on_this_host(communicator()), true) {
  set_crowded(any(local().ranks > usable_cores(neighbours())));
  hosts_ = gather(host_name());
  for (const double node : gather(neighbours_.gather(static_cast<double>(rank())).front())) {
    nodes_.push_back(static_cast<int>(node));
  }
}

World::~World() {
  if (size() <= 2 && local().ranks == size()) {
    return;
  }
  // Over TCP, which UCX may use even within a host, MPICH's MPI_Finalize often never returns
  // unless every connection is up and idle.
  std::vector<char> sent(hosts_.size());
  std::vector<char> received(hosts_.size());
  MPI_Alltoall(sent.data(), 1, MPI_CHAR, received.data(), 1, MPI_CHAR, communicator());
  MPI_Barrier(communicator());
  std::this_thread::sleep_for(kSettleTime);
}

std::string World::who(int rank) const {
  return fmt::format("rank {} ({})", rank, host(rank));
}

void World::abort() const {
  std::fflush(nullptr);
  // The launcher drops output that it has not yet forwarded.
  std::this_thread::sleep_for(kSettleTime);
  if (size() > 1) {
    MPI_Abort(MPI_COMM_WORLD, kExitFailed);
  }
  std::_Exit(kExitFailed);
}

}  // namespace collbench
