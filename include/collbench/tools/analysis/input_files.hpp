// Which of a folder's files the commands read.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace collbench {

struct RunWarning {
  std::string path;
  std::string message;
};

// The file itself, or a folder's result files, or its logs if it has no result file. Files that it
// passes over are added to `warnings`. Throws InputError if a folder has nothing to read.
std::vector<std::string> files_at(const std::string& path,
                                  std::vector<RunWarning>* warnings = nullptr);

// Whether a file is to be read as a result file, and not as a log. Throws InputError, with the
// file's name, if it cannot be opened.
bool is_result_file(const std::string& path);
// The same for a file that is open, since a pipe can be read only once. `start` is its first bytes.
bool is_result_file(const std::string& path, std::string_view start);

}  // namespace collbench
