#pragma once

#include "collbench/base/limits.hpp"
#include "collbench/sources/files/input_stream.hpp"

namespace collbench {

// The whole text of a file or a pipe, gunzipped and decoded as InputStream::read_all gives it.
inline std::string read_text(const std::string& path,
                             std::uint64_t most_bytes = kMaxLayoutFileBytes) {
  return InputStream(path, {}).read_all(most_bytes);
}

}  // namespace collbench
