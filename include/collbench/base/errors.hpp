#pragma once

#include <fmt/format.h>

#include <stdexcept>

namespace collbench {

enum ExitStatus : int {
  kExitOk = 0,
  kExitFailed = 1,
  kExitBadInput = 2,
  kExitBySignal = 128,  // Plus its number, as shells have it.
};

// Takes a message, or a format and its arguments.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
  template <typename First, typename... Rest>
  Error(fmt::format_string<First, Rest...> format, First&& first, Rest&&... rest)
      : std::runtime_error(
            fmt::format(format, std::forward<First>(first), std::forward<Rest>(rest)...)) {}
};

// The request cannot be run as given. The message names the cause and the fix.
struct InputError : Error {
  using Error::Error;
};

// An error at a line of some text. The code that knows the file's name adds that and the line.
struct LineError : InputError {
  LineError(std::size_t number, const std::string& cause) : InputError(cause), line(number) {}
  template <typename First, typename... Rest>
  LineError(std::size_t number, fmt::format_string<First, Rest...> format, First&& first,
            Rest&&... rest)
      : InputError(format, std::forward<First>(first), std::forward<Rest>(rest)...), line(number) {}

  std::size_t line;
};

// Runs an action, and gives its InputError this line.
template <typename Action>
auto on_line(std::size_t line, Action action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw LineError(line, error.what());
  }
}

// MPI, CUDA or NCCL failed on this rank. Peers may be waiting for it, so the job must be aborted.
struct LibraryError : Error {
  using Error::Error;
};

struct OutOfMemory : LibraryError {
  using LibraryError::LibraryError;
};

}  // namespace collbench
