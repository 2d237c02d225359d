#include "collbench/base/cli/console.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

namespace collbench {
namespace {

constexpr std::string_view kEraseLine = "\033[K";

// One write, so that lines from several ranks do not interleave.
bool write(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
         std::fflush(stream) == 0;
}

}  // namespace

bool print_output(std::string_view text) {
  return write(stdout, text);
}

StandardOutput::StandardOutput(bool for_parsers) {
  if (for_parsers) {
    original_.reset(fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "w"));
  }
  if (original_) {
    dup2(STDERR_FILENO, STDOUT_FILENO);
  }
}

bool StandardOutput::print(std::string_view text) const {
  return write(original_ ? original_.get() : stdout, text);
}

void print_error(std::string_view message) {
  write(stderr, fmt::format("collbench: error: {}\n", message));
}

void print_warning(std::string_view message) {
  write(stderr, fmt::format("collbench: warning: {}\n", message));
}

void print_note(std::string_view message) {
  write(stderr, fmt::format("collbench: note: {}\n", message));
}

// A launcher forwards the two streams in any order. So the cursor goes back to the start of the
// line, and the text is kept shorter than a table row, which may then overwrite it.
void show_progress(std::size_t number, std::size_t total, std::string_view name) {
  write(stderr, fmt::format("{}[{}{}] {:.62}\r", kEraseLine, number,
                            total == 0 ? "" : fmt::format("/{}", total), name));
}

void clear_progress() {
  write(stderr, kEraseLine);
}

}  // namespace collbench
