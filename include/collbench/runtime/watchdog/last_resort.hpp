#pragma once

// Ending a job whose main thread may be stuck anywhere, holding any lock.

#include <chrono>
#include <string_view>

namespace collbench {

// "collbench: KIND: MESSAGE" on standard error, unless that is a pipe which nobody reads.
void last_words(std::string_view kind, std::string_view message);

// Has the launcher end every rank, and exit with this status.
[[noreturn]] void end_job(int status);

// Does that from another thread, should the caller get stuck on the way.
void end_job_within(std::chrono::duration<double> time, int status);

}  // namespace collbench
