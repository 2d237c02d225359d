#include "collbench/sources/files/file_text.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <memory>

#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

std::string read_bytes(const std::string& path, std::uint64_t most_bytes) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  std::array<char, 1U << 16U> chunk{};
  while (file.read(chunk.data(), chunk.size()) || file.gcount() > 0) {
    bytes.append(chunk.data(), static_cast<std::size_t>(file.gcount()));
    if (bytes.size() > most_bytes) {
      throw InputError(fmt::format("it is past the limit of {} MiB", most_bytes >> 20U));
    }
  }
  if (!file.eof()) {
    throw InputError(std::strerror(errno));
  }
  return bytes;
}

// What PowerShell's `>` and Excel's "Unicode text" write.
std::string from_utf16(std::string bytes) {
  iconv_t opened = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    throw InputError("this system cannot read UTF-16; save it as UTF-8");
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  if (iconv(converter.get(), &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1)) {
    throw InputError("it is broken UTF-16; save it as UTF-8");
  }
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace

std::string read_text(const std::string& path, std::uint64_t most_bytes) {
  return decode_text(read_bytes(path, most_bytes));
}

std::string decode_text(std::string bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    bytes = from_utf16(std::move(bytes));
  }
  if (bytes.find('\0') != std::string::npos) {
    throw InputError("it is not UTF-8 text; save it as plain text, CSV or JSON");
  }
  bytes.erase(0, bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  replace_all(bytes, "\r\n", "\n");
  replace_all(bytes, "\r", "\n");
  return bytes;
}

}  // namespace collbench
