#include "collbench/sources/files/file_kinds.hpp"

#include <algorithm>

namespace collbench {

// Pickles of protocols 2 to 5 start with 0x80 and the number of the protocol.
bool is_pickle(std::string_view start) {
  return start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5;
}

bool is_zip(std::string_view start) {
  return start.starts_with("PK\x03\x04");
}

void require_content(std::string_view start) {
  if (trim(start).empty()) {
    throw InputError("it is empty; copy or export it again");
  }
  if (trim(start).starts_with("version https://git-lfs")) {
    throw InputError("it is a Git LFS pointer and not the file itself; run `git lfs pull`");
  }
}

bool starts_as_json(std::string_view text) {
  text = trim(text);
  return text.starts_with('{') || text.starts_with("//") || text.starts_with("/*") ||
         (text.starts_with('[') && trim(text.substr(1)).find_first_of("{[]\"") == 0);
}

std::set<std::filesystem::path> files_ending_in(const std::filesystem::path& folder,
                                                std::string_view ending, std::error_code& error) {
  std::set<std::filesystem::path> files;
  for (std::filesystem::directory_iterator entry(folder, error); !error && entry != end(entry);
       entry.increment(error)) {
    const std::string name = lower_case(entry->path().filename().string());
    if (name.ends_with(ending) && !name.starts_with('.')) {
      files.insert(entry->path());
    }
  }
  return files;
}

std::string as_name_part(std::string text, std::string_view fallback, std::size_t longest) {
  std::ranges::replace(text, '/', '_');
  return text.empty() || text.size() > longest || !is_printable(text) ? std::string(fallback)
                                                                      : text;
}

}  // namespace collbench
