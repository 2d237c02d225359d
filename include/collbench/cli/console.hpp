#pragma once

#include <cstddef>
#include <string_view>

namespace collbench {

// Whether all of it was written.
bool print_output(std::string_view text);

// These go to standard error.
void print_error(std::string_view message);
void print_warning(std::string_view message);
void print_note(std::string_view message);
void show_progress(std::size_t number, std::size_t total, std::string_view name);
void clear_progress();

}  // namespace collbench
