#include "collbench/runtime/ranks/world.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <fstream>
#include <thread>

namespace collbench {
namespace {

std::string host_name() {
  std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
  int length = 0;
  check_mpi(MPI_Get_processor_name(name.data(), &length), "MPI_Get_processor_name");
  return name.data();
}

// This is the job's first exchange, so that the watchdog can name the ranks in any later hang.
std::vector<std::string> introduce(const Peers& ranks, Watchdog& watchdog) {
  std::vector<std::string> hosts = ranks.gather(host_name());
  watchdog.meet(ranks, hosts);
  return hosts;
}

// Containers on one machine share a kernel, and so its boot id.
Communicator on_this_machine(const Peers& ranks) {
  std::string kernel;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> kernel;
  const std::vector<std::string> kernels = ranks.gather(kernel.empty() ? host_name() : kernel);
  const auto first = std::ranges::find(kernels, kernels[static_cast<std::size_t>(ranks.rank())]);
  return Communicator::split(ranks.communicator(), static_cast<int>(first - kernels.begin()),
                             ranks.rank());
}

}  // namespace

MpiRuntime::MpiRuntime(Watchdog& watchdog) : watched_by(watchdog) {
  // CUDA and NCCL start threads, but only this one calls MPI.
  int provided = 0;
  check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided), "MPI_Init_thread");
  // Every communicator inherits this handler, which lets us word errors and choose the exit status.
  for (MPI_Comm comm : {MPI_COMM_WORLD, MPI_COMM_SELF}) {
    check_mpi(MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
  }
  watchdog.progress().enter("the first exchange after MPI_Init");
}

MpiRuntime::~MpiRuntime() {
  watched_by.progress().enter("MPI_Finalize");
  MPI_Finalize();
}

World::World(Watchdog& watchdog)
    : MpiRuntime(watchdog),
      Peers(Communicator::duplicate(MPI_COMM_WORLD), true),
      hosts_(introduce(*this, watchdog)),
      neighbours_(Communicator::on_this_host(communicator()), true),
      machine_(on_this_machine(*this), true) {
  const CoreSet own = own_cores();
  const auto online = static_cast<std::size_t>(sysconf(_SC_NPROCESSORS_ONLN));
  cores_ = core_use(own, machine_.gather_each(own), online);
  set_oversubscribed(any(cores_.is_oversubscribed()));
  nodes_ = gather(neighbours_.value_on(0, rank()));
}

World::~World() {
  progress().enter("the last exchange before MPI_Finalize");
  if (size() <= 2 && local().ranks == size()) {
    return;
  }
  // Over TCP, which UCX may use even within a host, MPICH's MPI_Finalize often never returns
  // unless every connection is up and idle.
  std::vector<char> sent(hosts_.size());
  std::vector<char> received(hosts_.size());
  MPI_Alltoall(sent.data(), 1, MPI_CHAR, received.data(), 1, MPI_CHAR, communicator());
  MPI_Barrier(communicator());
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
}

std::string World::who(int rank) const {
  return fmt::format("rank {} ({})", rank, host(rank));
}

}  // namespace collbench
