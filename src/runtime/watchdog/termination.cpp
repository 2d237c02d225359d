#include "collbench/runtime/watchdog/termination.hpp"

#include <fmt/format.h>
#include <mpi.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>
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
    // There is no memory for a thread. It was only a safeguard, so the caller carries on without
    // it.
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

Descriptor divert_signals() {
  // A write past `ulimit -f` then fails with an error, like one to a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t diverted;
  sigemptyset(&diverted);
  for (const int number : {SIGINT, SIGTERM}) {
    // A shell makes its background jobs ignore Ctrl-C, and an ignored signal must stay so.
    struct sigaction inherited {};
    if (sigaction(number, nullptr, &inherited) == 0 && inherited.sa_handler != SIG_IGN) {
      sigaddset(&diverted, number);
    }
  }
  Descriptor signals(signalfd(-1, &diverted, SFD_NONBLOCK | SFD_CLOEXEC));
  if (signals.get() >= 0) {
    pthread_sigmask(SIG_BLOCK, &diverted, nullptr);
  }
  return signals;
}

std::optional<int> take_signal(const Descriptor& signals) {
  signalfd_siginfo arrived{};
  const bool has_one = read(signals.get(), &arrived, sizeof arrived) == sizeof arrived;
  return has_one ? std::optional(static_cast<int>(arrived.ssi_signo)) : std::nullopt;
}

void survive_broken_pipes() {
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
}

void print_now(std::string_view kind, std::string_view message) {
  write_unless_full(STDERR_FILENO, fmt::format("collbench: {}: {}\n", kind, message));
}

void end_job(int status) {
  if (!has_launcher()) {
    std::_Exit(status);
  }
  // The launcher drops output that it has not yet forwarded.
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  // After a plain exit, MPICH's launcher kills the other ranks and mixes that signal into the
  // status. MPI_Abort avoids this, but fails during MPI_Init and MPI_Finalize, so we send its
  // request here.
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
