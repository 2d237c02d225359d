#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace collbench {

// Takes a text piece by piece, so that a large file is never held in memory.
using TextSink = std::function<void(std::string_view)>;
using TextSource = std::function<void(const TextSink&)>;

inline TextSink appending_to(std::string& text) {
  return [&text](std::string_view piece) { text += piece; };
}

// A file that is replaced whole, so that a reader or a crash never meets half of it.
class OutputFile {
 public:
  // Throws InputError if the file could not be written. An existing file is left as it is.
  explicit OutputFile(
      const std::string& path,
      std::string_view fix = "give --benchmark_out a file in a folder that rank 0 can write to");

  // False for a device, a pipe or standard output, where each write would add another copy.
  bool can_be_rewritten() const { return replaceable_; }

  // Whether the first write would replace something.
  bool holds_older_content() const { return holds_older_content_; }

  // Throws std::system_error.
  void write(const TextSource& content) const;
  void write(const std::string& content) const {
    write([&](const TextSink& sink) { sink(content); });
  }

 private:
  std::filesystem::path temporary() const;

  std::filesystem::path path_;
  bool replaceable_ = true;
  bool holds_older_content_ = false;
};

bool is_standard_output(const std::string& path);

// Throws InputError if the output is one of the inputs, by whatever name.
void require_not_an_input(const std::string& output, const std::vector<std::string>& inputs);

}  // namespace collbench
