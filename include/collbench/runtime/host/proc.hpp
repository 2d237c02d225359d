#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace collbench {

// The value of a `key : value` line in a file of /proc.
std::optional<std::string> proc_field(const std::string& path, std::string_view key);

}  // namespace collbench
