#include "collbench/world/world.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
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
int usable_cores(const Communicator& host) {
  cpu_set_t own{};
  if (sched_getaffinity(0, sizeof own, &own) != 0) {
    // The call fails on a machine with more cores than the set can hold.
    std::ranges::fill(std::as_writable_bytes(std::span(&own, 1)), std::byte{0xFF});
  }
  cpu_set_t all{};
  check_mpi(MPI_Reduce(&own, &all, sizeof own, MPI_BYTE, MPI_BOR, 0, host.get()), "MPI_Reduce");
  int cores = CPU_COUNT(&all);
  check_mpi(MPI_Bcast(&cores, 1, MPI_INT, 0, host.get()), "MPI_Bcast");
  return cores;
}

}  // namespace

World::Runtime::Runtime() {
  // CUDA and NCCL start threads, but only this one calls MPI.
  int provided = 0;
  check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided), "MPI_Init_thread");
  // Inherited by every communicator, so that we report errors and choose the exit status.
  for (MPI_Comm comm : {MPI_COMM_WORLD, MPI_COMM_SELF}) {
    check_mpi(MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
  }
}

World::Runtime::~Runtime() {
  MPI_Finalize();
}

template <typename Start>
void World::run(std::string_view call, Start start) const {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(start(&request), call);
  wait_all({&request, 1}, crowded_);
}

template <typename T>
void World::reduce(std::span<T> values, MPI_Datatype type, MPI_Op op) const {
  std::vector<T> own(values.begin(), values.end());
  run("MPI_Ireduce", [&](MPI_Request* request) {
    return MPI_Ireduce(own.data(), values.data(), static_cast<int>(values.size()), type, op, 0,
                       control_.get(), request);
  });
  broadcast(std::as_writable_bytes(values), 0);
}

World::World()
    : control_(Communicator::duplicate(MPI_COMM_WORLD)),
      neighbours_(Communicator::on_this_host(control_.get())),
      member_{control_.rank(), control_.size()},
      local_{neighbours_.rank(), neighbours_.size()} {
  crowded_ = any(local_.ranks > usable_cores(neighbours_));
  hosts_ = gather(host_name());
}

World::~World() {
  if (size() <= 2 && local_.ranks == size()) {
    return;
  }
  // Over TCP, which UCX may use even within a host, MPICH's MPI_Finalize often never returns
  // unless every connection is up and idle.
  std::vector<char> sent(hosts_.size());
  std::vector<char> received(hosts_.size());
  MPI_Alltoall(sent.data(), 1, MPI_CHAR, received.data(), 1, MPI_CHAR, control_.get());
  MPI_Barrier(control_.get());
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

void World::barrier() const {
  if (crowded_) {
    run("MPI_Ibarrier",
        [&](MPI_Request* request) { return MPI_Ibarrier(control_.get(), request); });
  } else {
    // The blocking form lets ranks go closer together, and any skew ends up in the samples.
    check_mpi(MPI_Barrier(control_.get()), "MPI_Barrier");
  }
}

void World::broadcast(std::span<std::byte> bytes, int root) const {
  run("MPI_Ibcast", [&](MPI_Request* request) {
    return MPI_Ibcast(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, root, control_.get(),
                      request);
  });
}

void World::max_each(std::span<double> values) const {
  reduce(values, MPI_DOUBLE, MPI_MAX);
}

double World::max(double value) const {
  max_each({&value, 1});
  return value;
}

std::uint64_t World::sum(std::uint64_t value) const {
  reduce(std::span(&value, 1), MPI_UINT64_T, MPI_SUM);
  return value;
}

std::vector<double> World::gather(double value) const {
  std::vector<double> values(static_cast<std::size_t>(size()));
  run("MPI_Igather", [&](MPI_Request* request) {
    return MPI_Igather(&value, 1, MPI_DOUBLE, values.data(), 1, MPI_DOUBLE, 0, control_.get(),
                       request);
  });
  broadcast(std::as_writable_bytes(std::span(values)), 0);
  return values;
}

std::vector<std::string> World::gather(const std::string& text) const {
  std::vector<int> lengths;
  std::vector<int> starts{0};
  for (const double length : gather(static_cast<double>(text.size()))) {
    lengths.push_back(static_cast<int>(length));
    starts.push_back(starts.back() + lengths.back());
  }
  std::string joined(static_cast<std::size_t>(starts.back()), '\0');
  run("MPI_Igatherv", [&](MPI_Request* request) {
    return MPI_Igatherv(text.data(), static_cast<int>(text.size()), MPI_CHAR, joined.data(),
                        lengths.data(), starts.data(), MPI_CHAR, 0, control_.get(), request);
  });
  broadcast(std::as_writable_bytes(std::span(joined)), 0);

  std::vector<std::string> texts;
  for (std::size_t rank = 0; rank < lengths.size(); ++rank) {
    texts.emplace_back(joined.begin() + starts[rank], joined.begin() + starts[rank + 1]);
  }
  return texts;
}

std::optional<std::string> World::first_message(const std::optional<std::string>& message) const {
  int first = message ? rank() : size();
  reduce(std::span(&first, 1), MPI_INT, MPI_MIN);
  if (first == size()) {
    return std::nullopt;
  }
  std::string text = message.value_or("");
  std::size_t length = text.size();
  broadcast(std::as_writable_bytes(std::span(&length, 1)), first);
  text.resize(length);
  broadcast(std::as_writable_bytes(std::span(text)), first);
  return text;
}

}  // namespace collbench
