#pragma once

#include <stdexcept>

namespace collbench {

enum ExitStatus : int {
  kExitOk = 0,
  kExitFailed = 1,
  kExitBadInput = 2,
  kExitBySignal = 128,  // Plus its number, as shells have it.
};

// The request cannot be run as given. The message names the cause and the fix.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// MPI, CUDA or NCCL failed on this rank. Peers may be waiting for it, so the job must be aborted.
class LibraryError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class OutOfMemory : public LibraryError {
 public:
  using LibraryError::LibraryError;
};

}  // namespace collbench
