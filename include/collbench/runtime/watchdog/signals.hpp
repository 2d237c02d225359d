#pragma once

#include <optional>

#include "collbench/runtime/watchdog/descriptor.hpp"

namespace collbench {

// Turns SIGINT and SIGTERM into input, so that no code runs in a signal handler. It must be made
// before any other thread, since threads inherit the mask; the mask stays until the process ends.
class Interruptions {
 public:
  Interruptions();

  int descriptor() const { return descriptor_.get(); }
  // The number of a signal that has arrived.
  std::optional<int> take() const;

 private:
  Descriptor descriptor_;
};

// For the calling thread. Ctrl-C also ends a `tee` that the job writes to.
void survive_broken_pipes();

}  // namespace collbench
