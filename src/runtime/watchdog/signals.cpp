#include "collbench/runtime/watchdog/signals.hpp"

#include <sys/signalfd.h>

#include <csignal>

namespace collbench {
namespace {

int divert_signals() {
  // A write past `ulimit -f` then fails with an error, like one to a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t diverted;
  sigemptyset(&diverted);
  for (const int number : {SIGINT, SIGTERM}) {
    // A shell makes its background jobs ignore Ctrl-C.
    struct sigaction inherited {};
    if (sigaction(number, nullptr, &inherited) == 0 && inherited.sa_handler != SIG_IGN) {
      sigaddset(&diverted, number);
    }
  }
  const int descriptor = signalfd(-1, &diverted, SFD_NONBLOCK | SFD_CLOEXEC);
  if (descriptor >= 0) {
    pthread_sigmask(SIG_BLOCK, &diverted, nullptr);
  }
  return descriptor;
}

}  // namespace

Interruptions::Interruptions() : descriptor_(divert_signals()) {}

std::optional<int> Interruptions::take() const {
  signalfd_siginfo arrived{};
  return read(descriptor(), &arrived, sizeof arrived) == sizeof arrived
             ? std::optional(static_cast<int>(arrived.ssi_signo))
             : std::nullopt;
}

void survive_broken_pipes() {
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
}

}  // namespace collbench
