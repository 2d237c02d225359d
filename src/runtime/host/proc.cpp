#include "collbench/runtime/host/proc.hpp"

#include <fstream>

#include "collbench/base/text.hpp"

namespace collbench {

std::optional<std::string> proc_field(const std::string& path, std::string_view key) {
  std::ifstream file(path);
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
