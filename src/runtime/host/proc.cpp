#include "collbench/runtime/host/proc.hpp"

#include <fstream>

#include "collbench/base/text.hpp"

namespace collbench {

std::vector<std::string> lines_of(const std::string& path) {
  std::ifstream file(path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) {
    lines.push_back(line);
  }
  return lines;
}

std::optional<std::string> proc_field(const std::string& path, std::string_view key) {
  std::ifstream file(path);  // Not lines_of(), since /proc/cpuinfo repeats itself for every core.
  for (std::string line; std::getline(file, line);) {
    const std::string_view text = line;
    const auto colon = text.find(':');
    if (colon != std::string_view::npos && trim(text.substr(0, colon)) == key) {
      return std::string(trim(text.substr(colon + 1)));
    }
  }
  return std::nullopt;
}

}  // namespace collbench
