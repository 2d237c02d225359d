#include "collbench/sources/files/input_stream.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"

namespace collbench {
namespace {

constexpr unsigned kChunkBytes = 1U << 20U;

}  // namespace

InputStream::InputStream(const std::string& path, std::function<void()> on_progress)
    : file_(gzopen(path.c_str(), "rb"), gzclose), on_progress_(std::move(on_progress)) {
  if (!file_) {
    throw InputError(fmt::format("{}; check the path", std::strerror(errno)));
  }
  buffer_.resize(kChunkBytes);
  refill();
}

void InputStream::keep_ascii() {
  keeps_ascii_ = true;
  char* const end = std::remove_if(gptr(), egptr(),
                                   [](char byte) { return static_cast<signed char>(byte) <= 0; });
  setg(eback(), gptr(), end);
}

std::size_t InputStream::refill() {
  const int bytes = gzread(file_.get(), buffer_.data(), kChunkBytes);
  int code = Z_OK;
  gzerror(file_.get(), &code);
  if (code == Z_ERRNO) {
    throw InputError(fmt::format("{}; give a file", std::strerror(errno)));
  }
  if (code != Z_OK || bytes < 0) {
    throw InputError(fmt::format("its gzip data is {}; copy or export it again",
                                 code == Z_BUF_ERROR ? "truncated" : "damaged"));
  }
  setg(buffer_.data(), buffer_.data(), buffer_.data() + bytes);
  if (keeps_ascii_) {
    keep_ascii();
  }
  if (on_progress_) {
    on_progress_();
  }
  return static_cast<std::size_t>(bytes);
}

InputStream::int_type InputStream::underflow() {
  while (gptr() == egptr()) {
    const std::size_t bytes = refill();
    if (bytes == 0) {
      return traits_type::eof();
    }
    if ((token_bytes_ += bytes) > kMaxTraceTokenBytes) {
      throw InputError(
          fmt::format("one of its lines or JSON values is past the limit of {} MiB; give a log or "
                      "a trace as it was written",
                      kMaxTraceTokenBytes >> 20U));
    }
  }
  return traits_type::to_int_type(*gptr());
}

// A progress bar ends its lines with a carriage return alone.
bool InputStream::read_line(std::string& line) {
  line.clear();
  end_token();
  line_number_ += is_at_line_start_ ? 1 : 0;
  while (underflow() != traits_type::eof()) {
    char* const end =
        std::find_if(gptr(), egptr(), [](char byte) { return byte == '\n' || byte == '\r'; });
    line.append(gptr(), end);
    const bool is_whole = end != egptr();
    setg(eback(), is_whole ? end + 1 : end, egptr());
    if (is_whole) {
      is_at_line_start_ = *end == '\n';
      return true;
    }
  }
  return !line.empty();
}

}  // namespace collbench
