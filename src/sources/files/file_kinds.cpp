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

std::string as_name_part(std::string text, std::string_view fallback, std::size_t longest) {
  std::ranges::replace(text, '/', '_');
  return text.empty() || text.size() > longest || !is_printable(text) ? std::string(fallback)
                                                                      : text;
}

}  // namespace collbench
