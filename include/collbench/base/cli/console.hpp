#pragma once

#include <cstddef>
#include <cstdio>
#include <memory>
#include <string_view>

namespace collbench {

// Returns whether all of the text was written.
bool print_output(std::string_view text);

// Standard output, for a program whose libraries may print there too.
class StandardOutput {
 public:
  // With `for_parsers`, whatever else this process prints to standard output goes to standard error
  // from now on. That outlasts the object, since libraries also print as they are unloaded.
  explicit StandardOutput(bool for_parsers);

  // Returns whether all of the text was written.
  bool print(std::string_view text) const;

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> original_{nullptr, std::fclose};
};

// These go to standard error.
void print_error(std::string_view message);
void print_warning(std::string_view message);
void print_note(std::string_view message);
void show_progress(std::size_t number, std::size_t total, std::string_view name);
void clear_progress();

}  // namespace collbench
