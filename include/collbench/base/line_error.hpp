#pragma once

#include <cstddef>
#include <string>

#include "collbench/base/errors.hpp"

namespace collbench {

// An error at a line of some text. The code that knows the file's name adds that and the line.
struct LineError : InputError {
  LineError(std::size_t number, const std::string& cause) : InputError(cause), line(number) {}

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

}  // namespace collbench
