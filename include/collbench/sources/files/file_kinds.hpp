// Recognises the files that users give by mistake, and names a file in an error.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>

#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"

namespace collbench {

// These three take the first bytes of a file.
bool is_pickle(std::string_view start);
bool is_zip(std::string_view start);
// Throws InputError for an empty file and for a Git LFS pointer.
void require_content(std::string_view start);

// Whether the text starts as a JSON object, or as a list of containers or strings, or as a comment.
bool starts_as_json(std::string_view text);

// The files of a folder whose names end so, in any letter case. Hidden ones are left out.
std::set<std::filesystem::path> files_ending_in(const std::filesystem::path& folder,
                                                std::string_view ending, std::error_code& error);

inline InputError unreadable_file(const std::string& path, const std::string& cause) {
  return InputError("cannot read " + quote(path) + ": " + cause);
}

// Runs a reader, and puts the file's name before the cause of its InputError.
template <typename Read>
auto naming_file(const std::string& path, Read read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw unreadable_file(path, error.what());
  }
}

// The text made fit to be part of a case's name, or the fallback if it is too long or unprintable.
std::string as_name_part(std::string text, std::string_view fallback, std::size_t longest = 80);

}  // namespace collbench
