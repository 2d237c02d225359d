#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace collbench {

// The lines of a system file, such as one in /proc or /sys. A missing file has none.
std::vector<std::string> lines_of(const std::string& path);

// The value of a `key : value` line in a file of /proc.
std::optional<std::string> proc_field(const std::string& path, std::string_view key);

}  // namespace collbench
