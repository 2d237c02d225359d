// Receives requests to stop, and ends a job whose main thread may be stuck while holding any lock.
#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "collbench/runtime/host/descriptor.hpp"

namespace collbench {

// Makes SIGINT and SIGTERM readable from a descriptor, so that no code runs in a signal handler.
// Call it before any thread starts, since threads inherit the signal mask.
Descriptor divert_signals();
std::optional<int> take_signal(const Descriptor& signals);

// Keeps SIGPIPE from the calling thread, because Ctrl-C also ends a `tee` that the job writes to.
void survive_broken_pipes();

// Prints "collbench: KIND: MESSAGE" on standard error. It takes no lock, and gives up on a full
// pipe.
void print_now(std::string_view kind, std::string_view message);

// Has the launcher end every rank, and exit with this status.
[[noreturn]] void end_job(int status);

// Calls end_job from another thread after `time`, in case the caller gets stuck on its way there.
void end_job_within(std::chrono::duration<double> time, int status);

}  // namespace collbench
