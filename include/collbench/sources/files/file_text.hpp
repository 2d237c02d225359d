#pragma once

#include <cstdint>
#include <string>

#include "collbench/base/limits.hpp"

namespace collbench {

// A file or a pipe as UTF-8, without its byte-order mark and with "\n" between lines. Throws
// InputError with the cause alone.
std::string read_text(const std::string& path, std::uint64_t most_bytes = kMaxLayoutFileBytes);
std::string decode_text(std::string bytes);

}  // namespace collbench
