#include "collbench/results/output_file.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_errno() {
  throw std::system_error(errno, std::generic_category());
}

void write_to(std::FILE* file, const TextSource& content) {
  content([&](std::string_view piece) {
    if (std::fwrite(piece.data(), 1, piece.size(), file) != piece.size()) {
      throw_errno();
    }
  });
  if (std::fflush(file) != 0) {
    throw_errno();
  }
}

void write_to(const fs::path& path, const TextSource& content) {
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "we"), std::fclose);
  if (!file) {
    throw_errno();
  }
  write_to(file.get(), content);
  // A full disk may only show when the file is closed.
  if (std::fclose(file.release()) != 0) {
    throw_errno();
  }
}

// With /dev/stdout redirected to a log, replacing the file would destroy the log.
std::FILE* standard_stream_at(const fs::path& path) {
  struct stat named {};
  struct stat open {};
  for (std::FILE* stream : {stdout, stderr}) {
    if (stat(path.c_str(), &named) == 0 && fstat(fileno(stream), &open) == 0 &&
        named.st_dev == open.st_dev && named.st_ino == open.st_ino) {
      return stream;
    }
  }
  return nullptr;
}

// Renaming over a link would replace the link and not the file, which may not exist yet.
fs::path follow_links(fs::path path) {
  while (fs::is_symlink(path)) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

}  // namespace

OutputFile::OutputFile(const std::string& path, std::string_view fix) : path_(path) {
  try {
    const fs::file_status status = fs::status(path_);
    if (fs::is_directory(status) || !path_.has_filename()) {
      throw std::system_error(std::make_error_code(std::errc::is_a_directory));
    }
    if (fs::exists(status) && access(path_.c_str(), W_OK) != 0) {
      throw_errno();
    }
    replaceable_ = !fs::exists(status) ||
                   (fs::is_regular_file(status) && standard_stream_at(path_) == nullptr);
    if (replaceable_) {
      holds_older_content_ = fs::exists(status) && !fs::is_empty(path_);
      path_ = follow_links(path_);
      write_to(temporary(), [](const TextSink&) {});
      fs::remove(temporary());
    }
  } catch (const std::system_error& error) {
    throw InputError("cannot write {}: {}; {}", quote(path), error.code().message(), fix);
  }
}

void OutputFile::write(const TextSource& content) const {
  if (std::FILE* const stream = standard_stream_at(path_)) {
    return write_to(stream, content);
  }
  if (!replaceable_) {
    return write_to(path_, content);
  }
  try {
    write_to(temporary(), content);
    if (fs::exists(path_)) {
      fs::permissions(temporary(), fs::status(path_).permissions());
    }
    fs::rename(temporary(), path_);
  } catch (const std::system_error&) {
    std::error_code ignored;
    fs::remove(temporary(), ignored);
    throw;
  }
}

bool is_standard_output(const std::string& path) {
  return standard_stream_at(path) == stdout;
}

void require_not_an_input(const std::string& output, const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    if (std::error_code absent; fs::equivalent(output, input, absent)) {
      throw InputError("{} is an input, and would be lost; write to another file", quote(output));
    }
  }
}

fs::path OutputFile::temporary() const {
  return fmt::format("{}.{}.tmp", path_.string(), getpid());
}

}  // namespace collbench
