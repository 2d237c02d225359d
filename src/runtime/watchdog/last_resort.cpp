#include "collbench/runtime/watchdog/last_resort.hpp"

#include <fmt/format.h>
#include <mpi.h>
#include <poll.h>
#include <unistd.h>

#include <cstdlib>
#include <system_error>
#include <thread>

#include "collbench/runtime/ranks/launcher.hpp"

namespace collbench {
namespace {

bool write_unless_full(int descriptor, const std::string& text) {
  constexpr int kPatienceMs = 1000;
  pollfd target{descriptor, POLLOUT};
  return poll(&target, 1, kPatienceMs) == 1 && write(descriptor, text.data(), text.size()) > 0;
}

template <typename Work>
void detach(Work work) {
  try {
    std::thread(work).detach();
  } catch (const std::system_error&) {
    // With no memory for a thread, the caller's own way out is all there is.
  }
}

void abort_mpi_if_running(int status) {
  int started = 0;
  int finished = 0;
  if (MPI_Initialized(&started) == MPI_SUCCESS && MPI_Finalized(&finished) == MPI_SUCCESS &&
      started != 0 && finished == 0) {
    MPI_Abort(MPI_COMM_WORLD, status);
  }
}

}  // namespace

void last_words(std::string_view kind, std::string_view message) {
  write_unless_full(STDERR_FILENO, fmt::format("collbench: {}: {}\n", kind, message));
}

void end_job(int status) {
  if (!has_launcher()) {
    std::_Exit(status);
  }
  // The launcher drops output that it has not yet forwarded.
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  // MPICH's launcher would add the signal with which it ends the other ranks to a plain exit
  // status, and MPI_Abort fails during MPI_Init and MPI_Finalize. This is the request that it would
  // send.
  const auto hydra = hydra_connection();
  if (!hydra || !write_unless_full(*hydra, fmt::format("cmd=abort exitcode={}\n", status))) {
    detach([status] { abort_mpi_if_running(status); });
  }
  std::this_thread::sleep_for(std::chrono::seconds(2));
  std::_Exit(status);
}

void end_job_within(std::chrono::duration<double> time, int status) {
  detach([time, status] {
    std::this_thread::sleep_for(time);
    end_job(status);
  });
}

}  // namespace collbench
