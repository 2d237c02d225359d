#pragma once

#include <string>

namespace collbench {

// A file or a pipe as UTF-8, without its byte-order mark and with "\n" between lines. Throws
// InputError with the cause alone.
std::string read_text(const std::string& path);
std::string decode_text(std::string bytes);

}  // namespace collbench
